from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Field, File, Router, Schema, Status, UploadedFile

from orchestration import access
from orchestration.attachments import attachments
from orchestration.attachments.downloads import download_attachment
from orchestration.models import Attachment
from orchestration.runtime.resources.stored_files import reading_of

from .common import ApiRequest, paged

router = Router(tags=["Files"])


class FileOut(Schema):
    id: int
    name: str
    size: int
    written_by: str
    created_at: datetime
    left_out: str = Field(description="What its reader could not take in. Empty until it has been read.")
    remark: str = Field(description="What else its reader has to say, such as a guessed code page.")

    @staticmethod
    def resolve_left_out(file: Attachment) -> str:
        return reading_of(file).left_out

    @staticmethod
    def resolve_remark(file: Attachment) -> str:
        return reading_of(file).remark


class FilesOut(Schema):
    items: list[FileOut]


@router.post("/conversations/{int:conversation_id}/attachments", response={201: FilesOut})
def attach(request: ApiRequest, conversation_id: int, files: File[list[UploadedFile]]) -> Status[dict]:
    """Send the ids with a message, as `attachment_ids`."""
    conversation = access.one(access.conversations(request.auth), conversation_id)
    refs = attachments.attach(request.auth, conversation, files)
    return Status(201, {"items": conversation.files.filter(pk__in=[ref.id for ref in refs])})


@router.get("/conversations/{int:conversation_id}/attachments", response=list[FileOut])
@paged
def list_attachments(request: ApiRequest, conversation_id: int) -> QuerySet[Attachment]:
    """Those uploaded, and those that members wrote."""
    return access.one(access.conversations(request.auth), conversation_id).files.all()


@router.get("/files/{int:file_id}")
def download_file(request: ApiRequest, file_id: int) -> HttpResponse:
    return download_attachment(access.one(access.attachments(request.auth), file_id))


def _offer_reference_files(kind: str) -> None:
    path = f"/{kind}s/{{int:holder_id}}/files"

    @router.get(path, response=list[FileOut], operation_id=f"list_{kind}_files")
    @paged
    def list_reference_files(request: ApiRequest, holder_id: int) -> QuerySet[Attachment]:
        return access.file_holder(request.auth, kind, holder_id).files.all()

    @router.post(path, response={201: FilesOut}, operation_id=f"add_{kind}_files")
    def add_reference_files(request: ApiRequest, holder_id: int, files: File[list[UploadedFile]]) -> Status[dict]:
        """A file replaces one of the same name. If one cannot be read, none is added."""
        holder = access.file_holder(request.auth, kind, holder_id)
        return Status(201, {"items": attachments.add_references(request.auth, holder, files)})

    @router.delete(path + "/{int:file_id}", response={204: None}, operation_id=f"remove_{kind}_file")
    def remove_reference_file(request: ApiRequest, holder_id: int, file_id: int) -> Status[None]:
        attachments.remove_reference(request.auth, access.file_holder(request.auth, kind, holder_id), file_id)
        return Status(204, None)


_offer_reference_files("agent")
_offer_reference_files("team")
