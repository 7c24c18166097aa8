import pytest

from orchestration.adapters.tools.writing import Edit, edited
from orchestration.engine.errors import ToolError


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("a\r\nb\r\nc", "a\nb", "x\ny", "x\r\ny\r\nc"),
        ("Costs rose\n  by 3% (a.k.a. $5).", "rose by 3% (a.k.a. $5)", r"fell \1", r"Costs fell \1."),
        ("keep, drop", ", drop", "", "keep"),
    ],
)
def test_an_edit_changes_the_quoted_passage_alone(text, old, new, expected):
    assert edited(text, Edit(name="a.md", old_text=old, new_text=new)) == expected


@pytest.mark.parametrize(("old", "problem"), [("ten", "2 times"), ("nine", "not in the file"), ("\t", "not in")])
def test_a_passage_must_stand_in_the_file_once(old, problem):
    with pytest.raises(ToolError, match=problem):
        edited("ten by ten", Edit(name="a.md", old_text=old, new_text="x"))
