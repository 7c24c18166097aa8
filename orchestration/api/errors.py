"""Every refusal has a `detail`. A 422 lists each wrong field in `errors` too."""

from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI, errors

from orchestration.actions.errors import Conflict, faults_by_field
from orchestration.actions.inputs import fault_message

Fault = dict[str, str | None]

NO_TOKEN = "Send a valid token as `Authorization: Bearer TOKEN`. `teamsite token` prints one."


def refusal(status: int, detail: str, **more: Any) -> HttpResponse:
    return JsonResponse({"detail": detail, **more}, status=status)


def faults_of(error: ValidationError) -> list[Fault]:
    return [_fault(field, text) for field, texts in faults_by_field(error).items() for text in texts]


def in_words(faults: list[Fault]) -> str:
    return " ".join(": ".join(filter(None, fault.values())) for fault in faults)


def _fault(field: str, message: str) -> Fault:
    return {"field": None if field in ("", "__all__") else field, "message": message}


def _invalid(faults: list[Fault]) -> HttpResponse:
    return refusal(422, in_words(faults), errors=faults)


def _refused_by_schema(request: HttpRequest, error: errors.ValidationError) -> HttpResponse:
    def field(location: tuple[Any, ...]) -> str:
        # A body's fields come after "body" and the name of the view's parameter.
        return ".".join(map(str, location[2:] if location[0] == "body" else location[1:])) or "body"

    return _invalid([_fault(field(fault["loc"]), fault_message(fault)) for fault in error.errors])


def handle_errors(api: NinjaAPI) -> None:
    handlers: dict[type[Exception], Any] = {
        ValidationError: lambda request, error: _invalid(faults_of(error)),
        errors.ValidationError: _refused_by_schema,
        errors.AuthenticationError: lambda request, error: refusal(401, NO_TOKEN),
        PermissionDenied: lambda request, error: refusal(403, str(error)),
        Http404: lambda request, error: refusal(404, "There is no such object, or it is not yours to see."),
        Conflict: lambda request, error: refusal(409, str(error)),
    }
    for kind, handler in handlers.items():
        api.add_exception_handler(kind, handler)
