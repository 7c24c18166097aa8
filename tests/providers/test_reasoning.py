import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.providers.wire.reasoning import Splitter

from .calling import Heard


def split(*pieces):
    heard = Heard()
    splitter = Splitter(heard)
    for piece in pieces:
        splitter.content(piece)
    text, reasoning = splitter.finish()
    assert (heard.said, heard.thought.rstrip()) == (text, reasoning)
    return text, reasoning


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("<think>Hm.</think>\n\nYes.", "Yes.", "Hm."),
        ("\n<thinking>Hm.</thinking>Yes.", "Yes.", "Hm."),
        ("Hm.\n</think>\nYes.", "Yes.", "Hm."),
        ("<think>\n\n</think>\n\nYes.", "Yes.", ""),
        ("Hm, a ` is odd.\nSo.</think>Yes.", "Yes.", "Hm, a ` is odd.\nSo."),
        ("<think> hm </think> yes", "yes", "hm"),
        ("<think>About `</think>`.</think>Use </think> last.", "Use </think> last.", "About `</think>`."),
        ("<think>Hm, and then", "", "Hm, and then"),
        ("First.\n<think>Hm.</think>Second.", "First.\nSecond.", "Hm."),
        ("First. <think>Hm.</think>Second.", "First. Second.", "Hm."),
    ],
)
def test_reasoning_is_split_off_however_it_is_marked(content, text, reasoning):
    assert split(content) == split(*content) == (text, reasoning)


@pytest.mark.parametrize(
    "content",
    [
        "1 < 2, and <b>bold</b> <th",
        "Put it between `<think>` and `</think>`.",
        "End it with `</think>`.",
        "The <think> tag opens it.",
        "<think> is the tag that opens it.",
        "Qwen ends its reasoning with </think> and then answers.",
        "Split the reply at </think>\nThen strip it.",
        "</think> closes it.",
        "<thinking> tags are XML. Close with </thinking>.",
        "## Example\n\n<think>\nPlan.\n</think>\n\nAnswer",
        "The closing tag is:\n\n</think>\n\nIt ends the block.",
        'Call text.split("</think>")[-1].',
        "模型用</think>结束。",
        "Wrap it in <thinking>your steps</thinking> tags, or <think>these</think>.",
        "Here is a prompt.\n\n<thinking>\nWork it out.\n</thinking>\n\nThen answer.",
        "**Example:**\n<think>\nHm.\n</think>",
        '{"example": "Done. <think>Hm.</think>"}',
        "Look.\n~~~\nHm.\n</think>\n~~~",
        "Look.\n````\n```\n<think>Hm.</think>\n```\n````",
        "Look.\n\n    <think>Hm.</think>",
        "Like this:\n```\n<think>Hm.</think>\n```",
    ],
)
def test_a_reply_may_talk_about_tags(content):
    assert split(content) == split(*content) == (content, "")


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.sampled_from(["<think>", "</think>", "<thought>", "<", "</", "think", ">", "`", "\n", " ", "a"])))
def test_where_the_chunks_break_makes_no_difference(pieces):
    whole = "".join(pieces)
    assert split(whole) == split(*pieces) == split(*whole)
