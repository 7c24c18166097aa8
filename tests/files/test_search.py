import random

import pytest
from django.db import connection

from orchestration.conversations.search import PAGE_SIZE, search
from orchestration.models import Conversation, Event, Run


def chat(owner, *texts, title="A chat", type="turn_completed", **fields):
    conversation = Conversation.objects.create(owner=owner, title=title, **fields)
    run = Run.objects.create(conversation=conversation, owner=owner, stored_spec={}, message={}, status="completed")
    Event.objects.bulk_create(
        Event(conversation=conversation, run=run, seq=seq, type=type, data={"member": "Ana", "text": text})
        for seq, text in enumerate(texts, 1)
    )
    return conversation


def found(user, query):
    return [hit.snippet for hit in search(user, query).messages]


def test_every_word_must_be_there_in_any_order_and_the_newest_comes_first(user):
    chat(user, "Budget for the launch", "Only the budget", "Launching on a budget")
    assert found(user, "launch BUDGET") == ["Launching on a budget", "Budget for the launch"]


def test_any_script_is_found_in_any_case(user):
    texts = {
        "ÉCOLE": "à l'école",
        "привет": "ПРИВЕТ, мир",
        "ΟΔΟΣ": "η οδος",
        "预算": "明年的预算",
        "猫": "黒い猫",
        "ЯД": "яд",
    }
    chat(user, *texts.values())
    assert {query: found(user, query) for query in texts} == {query: [text] for query, text in texts.items()}
    assert found(user, "e\u0301cole") == ["à l'école"]


def test_search_agrees_with_a_plain_scan_whatever_the_punctuation(user):
    dice = random.Random(5)
    alphabet = "aAbé É猫\"'*%_\\()[]^$.+-:?{|"
    texts = sorted({" ".join("".join(dice.choices(alphabet, k=12)).split()) for _ in range(PAGE_SIZE)})
    chat(user, *texts, type="user_message")
    for _ in range(150):
        start = dice.randrange(10)
        query = dice.choice(texts)[start : start + dice.randint(1, 5)].strip() or "NEAR(a b)"
        expected = [text for text in texts if all(word in text.lower() for word in query.lower().split())]
        assert sorted(found(user, query)) == expected, query


def test_a_snippet_shows_the_match_and_marks_it(user):
    chat(user, "before " * 100 + "the Needle\n\nhere" + " after" * 100)
    [hit] = search(user, "needle").messages
    assert [text for text, matches in hit.pieces if matches] == ["Needle"]
    assert hit.snippet.startswith("…before") and "Needle here" in hit.snippet and len(hit.snippet) < 250


def test_a_snippet_of_a_reply_reads_without_markdown_unless_that_was_searched_for(user):
    reply = "## Plan\n\n- **Ship** `a_b` to [us](https://x.example), 2 * 3\n\n| my_key | *b* |\n|---|--:|\n| 1 | 2 |"
    chat(user, reply)
    assert found(user, "ship") == ["Plan Ship a_b to us, 2 * 3 my_key b 1 2"]
    assert "[us](https://x.example)" in found(user, "x.example")[0]


def test_a_snippet_keeps_every_sign_of_a_sum(user):
    total = r"(a+b)*(c+d)*2 + 5%*$4 + \bar{x}_{a} + [1+r](1-t) + count(*)"
    chat(user, f"**Total**: {total}")
    assert found(user, "total") == [f"Total: {total}"]


def test_only_what_was_said_in_ones_own_listed_conversations_is_searched(user, other_user):
    chat(other_user, "secret plans", title="Secret")
    chat(user, "secret entry", listed=False)
    chat(user, "secret notice", type="notice")
    mine = chat(user, "hello", title="My SECRET")
    results = search(user, "secret")
    assert ([hit.conversation for hit in results.titles], results.messages) == ([mine], [])


def test_pages_cover_every_match_once(user):
    texts = [f"item {number}" for number in range(PAGE_SIZE + 5)]
    chat(user, *texts, title="Items")
    first = search(user, "item")
    second = search(user, "item", first.before)
    assert [hit.snippet for hit in first.messages + second.messages] == texts[::-1]
    assert (second.before, second.titles) == (None, [])


def test_the_index_follows_edits_and_deletions(user):
    """This fails if a migration has rebuilt the events table and lost the triggers."""
    conversation = chat(user, "walrus")
    conversation.events.update(data={"text": "narwhal"})
    assert (found(user, "walrus"), found(user, "narwhal")) == ([], ["narwhal"])
    conversation.delete()
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            assert cursor.execute("SELECT term FROM search_trigrams").fetchall() == []


@pytest.mark.parametrize("query", ["", "  ", "\0"])
def test_an_empty_search_finds_nothing(user, query):
    chat(user, "anything")
    assert found(user, query) == []
