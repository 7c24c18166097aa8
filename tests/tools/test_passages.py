import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.tools.writing import file_bytes
from orchestration.engine.context.passages import best_matches, split
from orchestration.engine.errors import ToolError

FILLER = "The company reports on the year and thanks the staff.\n" * 60


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text("ab \n", max_size=20), st.integers(0, 500))
def test_the_pieces_for_shortening_cover_the_text_and_know_their_offsets(piece, repeats):
    text = piece * repeats
    pieces = dict(split(text, 600))
    assert "".join(pieces.values()) == text
    assert all(text.startswith(piece, offset) for offset, piece in pieces.items())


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
def test_the_piece_that_bears_on_the_task_comes_first(query, sentence):
    text = f"[Page 1]\n{FILLER}Invoice 170 and invoice 217 are paid.\n[Page 2]\n{FILLER}{sentence}\n{FILLER}"
    pieces = dict(split(text, 600))
    [best] = best_matches(pieces, query, 1)
    assert sentence in pieces[best]


def test_text_is_not_passed_off_as_a_pdf():
    with pytest.raises(ToolError, match="cannot be made from text"):
        file_bytes("report.PDF", "Hello")
