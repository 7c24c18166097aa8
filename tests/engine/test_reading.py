import json

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.engine.messages import Reply
from orchestration.engine.patterns.magentic.replies import read_ledger, read_opening
from orchestration.engine.reply_parsing import Unreadable, is_storable, match_name
from tests.support.replies import ledger

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
FIELDS = ["is_request_satisfied", "is_in_loop", "next_speaker", "parallel_assignments", "answer", "plan", "progress"]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=4),
)


@seeded
@given(anything.map(json.dumps) | st.text(alphabet='{}[]":, plan\\u0'))
def test_any_reply_is_read_or_called_unreadable(text):
    for read in (read_ledger, read_opening):
        try:
            assert is_storable(read(Reply(text=text)).model_dump(mode="json"))
        except Unreadable as problem:
            assert str(problem)


def test_no_start_of_an_unsatisfied_ledger_reads_as_satisfied():
    text = ledger("Ana").text
    for end in range(len(text) + 1):
        try:
            assert not read_ledger(Reply(text=text[:end])).satisfied
        except Unreadable:
            assert end < len(text)


@seeded
@given(st.lists(st.text(min_size=1, max_size=6), min_size=1, max_size=5, unique=True), st.data())
def test_an_exact_name_always_wins(names, data):
    name = data.draw(st.sampled_from(names))
    assert match_name(name, names) == names.index(name)
