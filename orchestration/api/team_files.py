from django.http import HttpResponse
from ninja import Router, Status

from orchestration import access
from orchestration.actions import team_files
from orchestration.downloads import download

from .common import ApiRequest
from .teams import TeamOut

router = Router(tags=["Teams"])

FILE_BODY = {"requestBody": {"required": True, "content": {"application/json": {}, "application/yaml": {}}}}


class ImportedTeam(TeamOut):
    notes: list[str]


@router.post("/teams/import", response={201: ImportedTeam}, openapi_extra=FILE_BODY)
def import_team(request: ApiRequest, keep_open_gates: bool = False) -> Status[dict[str, object]]:
    """The body is a team file or an AutoGen Studio team. `notes` says what was matched, changed or left out.

    Tools that ask first here go on asking, whatever the file says, unless `keep_open_gates` is true.
    """
    imported = team_files.import_team(request.auth, team_files.read_upload(request), keep_open_gates=keep_open_gates)
    return Status(201, {**TeamOut.model_validate(imported.team).model_dump(), "notes": imported.notes})


@router.get("/teams/{int:team_id}/export")
def export_team(request: ApiRequest, team_id: int) -> HttpResponse:
    """The team file. It holds no keys, ids or addresses."""
    team = access.one(access.teams(request.auth), team_id)
    return download(team_files.export_team(team), team.name, "json")
