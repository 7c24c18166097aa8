import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.search.passages import PASSAGE_BYTES, place_at, split

SENTENCE = "The company thanks its staff. "


def test_passages_follow_headings_and_pages():
    text = (
        "[Page 1]\n# Travel\n## Hotels\nUp to 140 euros.\n\n[Page 2]\nBreakfast too.\n## Trains\nSecond class.\n"
        "```\n# not a heading\n```\n# Leave\n25 days."
    )
    assert [(each.place, each.heading, each.text) for each in split(text)] == [
        ("Page 1", "Travel › Hotels", "# Travel\n## Hotels\nUp to 140 euros."),
        ("Page 2", "Travel › Hotels", "Breakfast too."),
        ("Page 2", "Travel › Trains", "## Trains\nSecond class.\n```\n# not a heading\n```"),
        ("Page 2", "Leave", "# Leave\n25 days."),
    ]
    assert [place_at(text, text.index(word)) for word in ("[Page 1]", "euros", "days")] == ["Page 1"] * 2 + ["Page 2"]


@pytest.mark.parametrize(
    ("name", "opening", "header", "row"),
    [
        ("prices.md", "Our prices:\n\n", "| Item | Price |\n|---|---|\n", "| Desk {} | 200 |\n"),
        ("prices.csv", "", "Item,Price\n", "# Desk {},200\n"),
        ("prices.xlsx", "[Sheet Prices]\nPrices of 2026,\n\n", "Item,Price\n", "Desk {},200\n"),
    ],
)
def test_every_row_of_a_table_is_whole_and_under_its_header(name, opening, header, row):
    rows = [row.format(number) for number in range(400)]
    passages = list(split(opening + header + "".join(rows), name))
    assert len(passages) > 2
    assert "".join(each.text.split(header)[1] + "\n" for each in passages) == "".join(rows)


@pytest.mark.parametrize("sentence", [SENTENCE, "公司感谢全体员工。"])
def test_long_text_is_cut_between_sentences_into_passages_of_like_length(sentence):
    sizes = [len(each.text.encode()) for each in split(sentence * 110)]
    assert PASSAGE_BYTES / 2 < min(sizes) <= max(sizes) <= PASSAGE_BYTES
    assert all(each.text.endswith(sentence.strip()) for each in split(sentence * 110))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from(["# A", "## B", "\n", " ", "```", "é" * 900, "x" * 1600, SENTENCE * 30]), max_size=12))
def test_no_text_is_lost_and_each_passage_stands_at_its_offset(pieces):
    text = "".join(pieces)
    passages = list(split(text))
    assert "".join("".join(each.text.split()) for each in passages) == "".join(text.split())
    assert all(each.text and text.startswith(each.text, each.offset) for each in passages)
