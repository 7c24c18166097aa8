import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.providers.reasoning import Splitter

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
