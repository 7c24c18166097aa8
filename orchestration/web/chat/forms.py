from django.http import QueryDict

from orchestration.models import Conversation
from orchestration.web.forms import EditForm, text_field


class TitleForm(EditForm):
    title = text_field("Title", maxlength=200, required=True)

    def __init__(self, conversation: Conversation, posted: QueryDict | None = None) -> None:
        super().__init__(posted, initial={"title": conversation.title}, auto_id="rename-%s")
