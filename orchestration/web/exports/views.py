from typing import get_args

from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.views.decorators.http import require_safe

from orchestration.accounts.hosts import site_address
from orchestration.conversations import exports
from orchestration.refusals import refusal
from orchestration.runtime.database import in_turn
from orchestration.web.requests import SignedInRequest


@require_safe
async def word(request: SignedInRequest, pk: int, seq: int) -> HttpResponse:
    return await exports.download_word(await _answer(request, pk, seq))


@require_safe
async def table(request: SignedInRequest, pk: int, seq: int, number: int, format: exports.TableFormat) -> HttpResponse:
    if format not in get_args(exports.TableFormat):
        raise Http404
    try:
        return await exports.download_table(await _answer(request, pk, seq), number, format)
    except ValidationError as error:
        return refusal(422, " ".join(error.messages), for_program=False)


async def _answer(request: SignedInRequest, pk: int, seq: int) -> exports.Answer:
    # The middleware has loaded the user by now.
    return await in_turn(request.user.pk, exports.answer_at, request.user, pk, seq, site_address(request))
