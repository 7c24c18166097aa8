from orchestration.engine.spec import Member
from orchestration.models import Conversation, Run
from orchestration.runtime.resources.toolbox import tools_for


async def test_tools_that_need_no_database_make_no_query():
    """Without the django_db mark, any query fails the test."""
    run = Run(conversation=Conversation())
    assert await tools_for(run, Member(name="Ana")) == {}
    assert list(await tools_for(run, Member(name="Ana", tools=("ask_user", "calculator", "gone")))) == ["calculator"]
