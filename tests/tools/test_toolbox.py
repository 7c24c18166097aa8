from typing import Literal

from orchestration.adapters.tools.builtin import Arguments, Builtin
from orchestration.engine.spec import Member
from orchestration.models import Conversation, Run
from orchestration.runtime.resources.toolbox import tools_for


async def test_tools_that_need_no_database_make_no_query():
    """Without the django_db mark, any query fails the test."""
    run = Run(conversation=Conversation())
    assert await tools_for(run, Member(name="Ana")) == {}
    assert list(await tools_for(run, Member(name="Ana", tools=("ask_user", "calculator", "gone")))) == ["calculator"]


def test_a_built_in_tool_may_have_arguments_of_any_plain_kind():
    class Given(Arguments):
        text: str
        unit: Literal["words", "lines"] = "words"
        skip: list[str] | None = None

    tool = Builtin("count", "Count", "Counts.", "Count.", Given).tool(None)
    assert tool.spec.parameters["properties"] == {
        "text": {"type": "string"},
        "unit": {"type": "string", "enum": ["words", "lines"]},
        "skip": {"type": "array", "items": {"type": "string"}},
    }
