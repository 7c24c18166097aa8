from django.http import HttpResponse
from ninja import Field, Router, Status

from orchestration import access
from orchestration.attachments.downloads import download
from orchestration.teams import files

from .common import ApiRequest
from .teams import TeamOut

router = Router(tags=["Teams"])

FILE_BODY = {"requestBody": {"required": True, "content": {"application/json": {}, "application/yaml": {}}}}


class ImportedTeam(TeamOut):
    notes: list[str]
    other_team_ids: list[int] = Field(description="The further teams of an AutoGen Studio gallery.")


@router.post("/teams/import", response={201: ImportedTeam}, openapi_extra=FILE_BODY)
def import_team(request: ApiRequest, keep_open_gates: bool = False) -> Status[dict[str, object]]:
    """The body is a team file or AutoGen Studio's. `notes` says what was matched, changed or left out.

    Tools that ask first here go on asking, whatever the file says, unless `keep_open_gates` is true.
    """
    imported = files.import_team(request.auth, files.read_upload(request), keep_open_gates=keep_open_gates)
    more = {"notes": imported.notes, "other_team_ids": [team.pk for team in imported.others]}
    return Status(201, TeamOut.model_validate(imported.team).model_dump() | more)


@router.get("/teams/{int:team_id}/export")
def export_team(request: ApiRequest, team_id: int) -> HttpResponse:
    """The team file. It holds no keys, ids or addresses."""
    team = access.one(access.teams(request.auth), team_id)
    return download(files.export_team(request.auth, team), team.name, "json")
