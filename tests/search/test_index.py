import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from orchestration.adapters.search import index, keywords, vectors
from orchestration.adapters.search.embedder import Meaning
from orchestration.adapters.search.index import Index, search
from orchestration.adapters.search.passages import split


def put(into, key, text, rows=None, name="", identity="model"):
    stored = b"" if rows is None else vectors.encode(identity, np.array(rows, np.float32))
    into.put(key, keywords.encode(list(split(text)), name), stored)


def indexed(*texts):
    made = Index("model")
    for key, text in enumerate(texts):
        put(made, key, text)
    return made


def found(within, query, *vector, limit=10):
    meaning = Meaning(np.array(vector, np.float32)) if vector else None
    return [match.key for match in search([within], query, limit, meaning)]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("fees", "A fee is due."),
        ("policy", "Our policies."),
        ("cancellation", "You may cancel."),
        ("zurich", "ZÜRICH"),
        ("lodz", "Łódź"),
        ("Verträge", "Der Vertrag ist mit der Bank zu schließen."),
        ("facturas", "La factura se paga en el banco con una tarjeta."),
        ("rembourser", "Les frais sont remboursés dans la semaine."),
        ("ВОЗВРАТЫ", "Срок возврата"),
        ("الكتاب", "هذا كِتاب جديد"),
        ("किताबें", "यह किताब नई है"),
        ("返金の期限", "ご返金の期限は十日です。"),
        ("猫", "不可以带猫进来"),
        ("환불", "환불은 열흘 걸립니다"),
        ("คืนเงิน", "การคืนเงินใช้เวลาสิบวัน"),
        ("AB1234", "Part AB-1234."),
        ("ab-1234", "Part ＡＢ１２３４."),
        ("retries", "Set max_retries."),
    ],
)
def test_a_word_is_found_in_another_form(query, text):
    assert found(indexed("Feedback on a plant.", text, "Das ist nicht der Fall."), query) == [1]


def test_a_whole_code_or_number_beats_its_parts():
    codes = indexed("AB-9999 and CD-1234", "AB-1234 and CD-9999", "Invoice 170", "Invoice 17")
    assert found(codes, "AB-1234") == [1, 0]
    assert found(codes, "17") == [3]


def test_common_words_count_only_alone_or_in_capitals():
    texts = indexed("What is the time?", "Ask IT.", "The rent.")
    assert found(texts, "what is the rent") == [2]
    assert found(texts, "where is IT") == [1]
    assert found(texts, "what is")[0] == 0
    assert found(texts, "?! \ud800") == []


@pytest.mark.parametrize("query", ["cold war", "care in a cold home"])
def test_a_word_that_is_common_only_in_another_language_counts(query):
    assert found(indexed("Cold.", "Cold care war.", "Das ist nicht der Fall."), query) == [1, 0]


def test_a_documents_name_and_headings_count_for_all_its_passages():
    made = indexed("Other.")
    put(made, 1, "# Hotels\n[Page 1]\nCheap.\n[Page 2]\nClean.", name="travel_rules.pdf")
    assert {match.number for match in search([made], "hotel", 9)} == {0, 1, 2}
    assert (found(made, "travel"), found(made, "pdf")) == ([1, 1, 1], [])


def test_meaning_finds_other_words_but_nothing_that_is_unrelated():
    made = Index("model")
    put(made, 0, "Count the money.", [[0, 1, 0]])
    put(made, 1, "You are reimbursed.", [[1, 0, 0]])
    put(made, 2, "Part AB-1234.", [[0, 1, 0]])
    assert found(made, "money back after cancelling", 1, 0, 0) == [1]
    assert found(made, "recipe for lasagne", 0, 0, 1) == []
    assert found(made, "AB-1234", 0, 0, 1) == [2]


def close_by(*documents):
    """Each is a text, and its cosine with the vector 1, 0."""
    made = Index("model")
    for key, (text, cosine) in enumerate(documents):
        put(made, key, text, [[cosine, (1 - cosine**2) ** 0.5]])
    return made


def test_look_alikes_leave_room_for_another_answer_unless_their_words_were_asked_for():
    page = "Parcels for house {} are kept at the desk for nine days, and then returned to whoever sent them."
    made = close_by(("You are reimbursed.", 0.4), *((page.format(number), 0.5 - number / 1000) for number in range(99)))
    assert found(made, "money refund", 1, 0, limit=5) == [1, 0, 2]
    assert len(found(made, "parcels", 1, 0, limit=5)) == 5


def test_a_passage_is_judged_beside_the_best():
    assert found(close_by(("One.", 0.8), ("Two.", 0.5), ("Three.", 0.3)), "other", 1, 0) == [0, 1]
    assert found(close_by(("One.", 0.25), ("Two.", 0.15)), "other", 1, 0) == [0, 1]
    assert found(close_by(("One.", 0.15), ("Two.", 0.15)), "other", 1, 0) == []


def test_vectors_of_another_model_are_not_compared_and_keywords_stand_in():
    made = Index("model")
    put(made, 0, "Fees are due.", [[1, 0]], identity="other")
    put(made, 1, "Charges are due.", [[1, 0]])
    assert found(made, "price", 1, 0) == [1]
    assert found(made, "fees", 1, 0) == [0, 1]
    assert found(made, "fees", 1, 0, 0) == [0]


def test_the_closest_is_found_among_more_than_the_shortlist():
    rows = vectors.of_length_one(np.random.default_rng(1).standard_normal((1500, 100)) + 1)
    made = Index("model")
    put(made, 0, "# A\nb\n" * 1500, rows)
    for number in (0, 700, 1499):
        assert search([made], "other", 1, Meaning(rows[number]))[0].number == number


def test_after_any_changes_it_answers_like_one_made_afresh(monkeypatch):
    monkeypatch.setattr(index, "BLOCK_PASSAGES", 8)
    chance, changed, present = random.Random(1), Index("model"), {}
    for _ in range(200):
        key, count = chance.randrange(30), chance.randrange(5)
        if chance.random() < 0.3:
            changed.remove(key)
            present.pop(key, None)
        else:
            text = "".join(f"# Part\n{' '.join(chance.choices('pqrs', k=4))}\n" for _ in range(count))
            present[key] = text, [[chance.random(), 1] for _ in range(count)] if key % 3 and count else None
            put(changed, key, *present[key])
        if chance.random() < 0.5:
            changed.blocks()
    halves = Index("model"), Index("model")
    for key, document in present.items():
        put(halves[key % 2], key, *document)

    def scores(indexes):
        matches = search(indexes, "p q", 1000, Meaning(np.array([0.6, 0.8], np.float32)))
        return {(match.key, match.number): match.score for match in matches}

    assert len(scores(halves)) > 20
    assert scores([changed]) == pytest.approx(scores(halves), abs=1e-5)


def test_a_document_that_threads_keep_replacing_is_always_found_once():
    made = indexed("fee")

    def replace_and_search(_):
        put(made, 0, "fee")
        return found(made, "fee")

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(replace_and_search, range(100))) == [[0]] * 100
