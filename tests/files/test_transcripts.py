import json

import pytest
from markdown_it import MarkdownIt

from orchestration.attachments.downloads import download
from orchestration.conversations.transcripts import transcript
from orchestration.engine import events
from orchestration.engine.input_requests import Answer
from orchestration.engine.result import Shortfall
from orchestration.models import Conversation, Event, Run

ANA = {"member": "Ana <b>", "member_id": "1"}
LIMIT = Shortfall(kind="limit", text="Max Handoffs\n# reached")
STORY = [
    events.UserMessageSent(text="Add them"),
    events.UserMessageSent(text="Add them", carried_over=True),
    events.InputAnswered(kind="tool_approval", answer=Answer(action="approve")),
    events.ToolCompleted(**ANA, turn="t", tool="calculator", arguments="{}", result="```\n# 7", outcome="ok"),
    events.TurnCompleted(**ANA, text="```python\nprint(", partial=True, reasoning="Private"),
    events.HandedOver(**ANA, to="Ben", to_id="2", note="Yours\n# now"),
    events.TurnCompleted(member="Ben", member_id="2", text="It is **7**."),
    events.Output(text="It is **7**.", stop_reason="handoff_limit", shortfalls=(LIMIT,)),
]


@pytest.fixture
def conversation(user):
    conversation = Conversation.objects.create(owner=user, title="Sums")
    run = Run.objects.create(conversation=conversation, owner=user, stored_spec={}, message={}, status="completed")
    for seq, event in enumerate(STORY, 1):
        Event.objects.create(conversation=conversation, run=run, seq=seq, type=event.type, data=event.model_dump())
    return conversation


def test_markdown_tells_the_story_once_and_nothing_in_it_breaks_the_structure(conversation):
    markdown = transcript(conversation, "md", "")
    headings = [line for line in MarkdownIt().render(markdown).splitlines() if line.startswith("<h")]
    assert headings == ["<h1>Sums</h1>", "<h2>You</h2>", "<h3>Ana &lt;b&gt; (stopped)</h3>", "<h3>Ben</h3>"]
    assert "It is **7**.\n\n*The reply above is the result.*\n" in markdown
    assert markdown.endswith("**This run fell short:**\n\n- Max Handoffs \\# reached\n")
    assert "> Approved" in markdown
    assert "Private" not in markdown


def test_json_holds_every_event(conversation):
    exported = json.loads(transcript(conversation, "json", ""))["events"]
    assert [row.pop("seq") for row in exported] == list(range(1, len(STORY) + 1))
    assert [
        events.parse_event({name: row[name] for name in row.keys() - {"run_id", "at"}}) for row in exported
    ] == STORY


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ('../Q3 "plan"\r\nX: y', 'filename="q3-plan-x-y.md"'),
        ("???", 'filename="teamsite.md"'),
        ("NUL", 'filename="nul-teamsite.md"'),
        ("猫\u202e", "filename*=utf-8''%E7%8C%AB.md"),
    ],
)
def test_any_title_gives_a_safe_file_name(title, name):
    assert download("", title, "md")["Content-Disposition"] == f"attachment; {name}"
