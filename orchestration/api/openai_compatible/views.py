import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, JsonResponse

from orchestration.conversations import callers, runs
from orchestration.editing.errors import Conflict
from orchestration.models import Run, User
from orchestration.runtime.database import in_database, in_turn

from ..gateway import ApiCall, Refusal
from ..streams import event_stream
from .completions import Completion
from .requests import ChatRequest, read_request

_LONGEST_KEY = 190


async def serve(call: ApiCall, user: User) -> None:
    match call.request.path.strip("/").split("/")[1:]:
        case ["chat", "completions"]:
            _require_method(call, "POST")
            await _complete(call, user)
        case ["models"]:
            _require_method(call, "GET")
            models = [_as_model(subject) for subject in await in_database(callers.subjects, user)]
            await call.answer(JsonResponse({"object": "list", "data": models}))
        case ["models", model]:
            _require_method(call, "GET")
            await call.answer(JsonResponse(_as_model(await in_database(_subject, user, model))))
        case _:
            raise Refusal(404, "unknown_url", "Teamsite answers /v1/models and /v1/chat/completions, and no more.")


def _require_method(call: ApiCall, method: str) -> None:
    if call.request.method != method:
        raise Refusal(405, "method_not_allowed", f"Use {method} here.", Allow=method)


def _as_model(subject: callers.Subject) -> dict[str, Any]:
    return {
        "id": callers.public_id(subject),
        "object": "model",
        "created": int(subject.created_at.timestamp()),
        "owned_by": "teamsite",
        "name": subject.name,
        "description": subject.description,
    }


def _subject(user: User, model: str) -> callers.Subject:
    try:
        return callers.subject_with_id(user, model)
    except Http404:
        message = f"You have no team or workflow with the id “{model[:100]}”. /v1/models lists the ids."
        raise Refusal(404, "model_not_found", message, "model") from None


async def _complete(call: ApiCall, user: User) -> None:
    body = await call.body()
    request = read_request(body)
    run = await in_turn(user.pk, _start, user, request, body, call.request.headers)
    completion = Completion(user, run, request.model, call.address, request.wants_json)
    if not request.stream:
        await call.unless_hung_up(_answer_whole(call, completion))
        return
    options = request.stream_options or {}
    chunks = completion.chunks(with_usage=bool(options.get("include_usage")), early_text=bool(options.get("live")))
    finished = await call.unless_hung_up(call.answer(event_stream(chunks)))
    # Closing the stream is how a chat front end says Stop, but a caller with a key means to come back.
    if not finished and not call.request.headers.get("Idempotency-Key"):
        await in_turn(user.pk, _stop, user, run)


async def _answer_whole(call: ApiCall, completion: Completion) -> None:
    await call.answer(await completion.whole())


def _start(user: User, request: ChatRequest, body: bytes, headers: Mapping[str, str]) -> Run:
    subject, key = _subject(user, request.model), headers.get("Idempotency-Key", "")
    if len(key) > _LONGEST_KEY:
        raise Refusal(400, "invalid_request", f"An Idempotency-Key has at most {_LONGEST_KEY} characters.")
    is_retry = headers.get("X-Stainless-Retry-Count", "0") != "0"
    digest = hashlib.sha256(body).hexdigest()
    try:
        return callers.start_once(user, subject, request.task(subject.name), digest=digest, key=key, is_retry=is_retry)
    except ValidationError as error:
        raise Refusal(400, "invalid_request", " ".join(error.messages)) from None
    except Conflict as error:
        # Not 409, which clients repeat.
        raise Refusal(400, "run_refused", str(error)) from None


def _stop(user: User, run: Run) -> None:
    with suppress(Http404):
        if Run.objects.filter(pk=run.pk, status__in=("queued", "running")).exists():
            runs.stop(user, run)
