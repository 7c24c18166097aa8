from django.http import HttpResponse
from ninja import Router

from orchestration.accounts.hosts import site_address
from orchestration.conversations import exports
from orchestration.runtime.database import in_turn

from ..auth import AsyncBearer
from .common import ApiRequest

router = Router(tags=["Runs"], auth=AsyncBearer())


@router.get("/runs/{int:run_id}/answer.docx")
async def download_answer(request: ApiRequest, run_id: int) -> HttpResponse:
    """As a Word file, with the run's charts and shortfalls. Answers 409 unless the run has completed."""
    return await exports.download_word(await _answer(request, run_id))


@router.get("/runs/{int:run_id}/tables/{int:number}")
async def download_table(
    request: ApiRequest, run_id: int, number: int, format: exports.TableFormat = "xlsx"
) -> HttpResponse:
    """A table of the run's answer, counted from 1."""
    return await exports.download_table(await _answer(request, run_id), number, format)


async def _answer(request: ApiRequest, run_id: int) -> exports.Answer:
    return await in_turn(request.auth.pk, exports.answer_of, request.auth, run_id, site_address(request))
