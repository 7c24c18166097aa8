import pytest

from orchestration.engine.turns.figures import miscopied

RETURNED = "region,total\nNorth,6331269.77\nEast,6192574.35\nWest,1500000.00"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("North: 6,313,769.77. East: 6,192,574.35.", [("6,313,769.77", "6331269.77")]),
        ("North: 6,331,269.77, or about 6.33 million. Together: 12,523,844.12", []),
        ("North had 6,331,269.77, and 6,331,169.77 after the fee.", []),
        ("You expected 6,331,000.77, and a round 1,600,000.00.", []),
    ],
)
def test_only_a_figure_that_is_nearly_one_returned_is_taken_for_miscopied(text, found):
    assert list(miscopied(text, [RETURNED], ["Is it 6331000.77?"])) == found
