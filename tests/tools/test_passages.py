import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.tools.writing import file_bytes
from orchestration.engine.context.passages import best_matches, split
from orchestration.engine.errors import ToolError

FILLER = "The company reports on the year and thanks the staff.\n" * 60


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text("ab \n", max_size=20), st.integers(0, 500))
def test_passages_cover_the_text_and_know_their_offsets(piece, repeats):
    text = piece * repeats
    passages = list(split("file", text))
    assert "".join(passage.text for passage in passages) == text
    assert all(text.startswith(passage.text, passage.offset) for passage in passages)


@pytest.mark.parametrize(
    ("query", "sentence"),
    [
        ("what are the refund policies of the company?", "Our policy: refunds take ten days."),
        ("zurich", "The office in Zürich closes."),
        ("invoice 17", "Invoice 17 is overdue."),
        ("返金の期限", "ご返金の期限は十日です。"),
        ("ВОЗВРАТ", "Возврат занимает десять дней."),
    ],
)
def test_the_best_passage_comes_first_with_its_page(query, sentence):
    text = f"[Page 1]\n{FILLER}Invoice 170 and invoice 217 are paid.\n[Page 2]\n{FILLER}{sentence}\n{FILLER}"
    [best] = best_matches(split("report.pdf", text), query, 1)
    assert sentence in best.text
    assert best.place == "Page 2"


def finds(query, text):
    return bool(best_matches(split("notes.txt", text), query, 1))


@pytest.mark.parametrize(
    "forms",
    ["job jobs", "tax taxes", "stop stopped", "copy copies", "make making", "cancel cancellation", "try tried"],
)
def test_each_form_of_a_word_finds_the_other(forms):
    one, other = forms.split()
    assert finds(one, other)
    assert finds(other, one)


def test_a_word_finds_longer_ones_but_not_those_that_only_begin_like_its_stem():
    assert finds("contract", "contractor")
    assert not finds("plans", "plant")
    assert not finds("fees", "feedback")
    assert not finds("ai", "air")


def test_text_is_not_passed_off_as_a_pdf():
    with pytest.raises(ToolError, match="cannot be made from text"):
        file_bytes("report.PDF", "Hello")
