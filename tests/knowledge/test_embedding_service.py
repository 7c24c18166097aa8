import json

import pytest
from django.db.models import F

from orchestration.adapters.search import embedding, keywords
from orchestration.adapters.search.passages import Passage
from orchestration.knowledge import indexing, vectors
from orchestration.models import Document, EmbeddingService, Segment
from tests.support.knowledge import index_all
from tests.support.loopback import loopback_server

pytestmark = pytest.mark.usefixtures("quick_reader")
MONEY = ("money", "reimbursed")


class Endpoint:
    """Its models know only whether a text is about money, and "mirror" puts that the other way round."""

    def __init__(self):
        self.texts, self.refuses = [], None

    def answer(self, path, body):
        request = json.loads(body)
        self.texts += request["input"]
        if self.refuses is not None and any(self.refuses in text for text in request["input"]):
            return {"error": {"message": "Not today."}}
        rows = [[1, 0] if any(word in text for word in MONEY) else [0, 1] for text in request["input"]]
        return {"data": [{"embedding": row[::-1] if request["model"] == "mirror" else row} for row in rows]}


@pytest.fixture
def endpoint(handbook):
    endpoint = Endpoint()
    with loopback_server(endpoint.answer) as endpoint.url:
        endpoint.configuration = handbook.api.make_configuration(endpoint)["id"]
        yield endpoint


def choose(api, **body):
    return api.client.put("/api/v1/embedding-service", body, "application/json")


def use(handbook, endpoint, model="plain"):
    response = choose(handbook.api, kind="provider", llm_configuration_id=endpoint.configuration, model=model)
    assert response.status_code == 200, response.content


def test_keywords_come_first_and_text_goes_out_only_once_an_admin_chooses_that(handbook, endpoint):
    handbook.index({"a.md": "You are reimbursed", "b.md": "Park outside"})
    assert (handbook.found("money"), handbook.counts(), endpoint.texts) == ([], (2, 0, 0), [])

    use(handbook, endpoint)
    handbook.add({"c.md": "Lunch at noon"})
    assert indexing.take_turn()

    assert (handbook.found("lunch"), handbook.counts()) == (["c.md"], (3, 3, 0))
    assert handbook.search("lunch")["caveats"] == ["So far, only keywords find 3 documents of “Handbook”."]
    index_all()
    assert (handbook.found("money"), handbook.counts()) == (["a.md"], (3, 0, 0))
    assert handbook.search("money")["caveats"] == []


def test_another_model_makes_all_vectors_again_and_never_meets_the_old_ones(handbook, endpoint):
    use(handbook, endpoint)
    handbook.index({"a.md": "You are reimbursed", "b.md": "Park outside"})
    assert handbook.found("money") == ["a.md"]

    use(handbook, endpoint, "mirror")
    handbook.add({"c.md": "Lunch at noon"})
    assert (handbook.found("money"), handbook.counts()) == ([], (3, 3, 0))
    index_all()

    assert handbook.found("money") == ["a.md"]


def test_an_earlier_releases_documents_are_indexed_anew_and_only_changed_passages_embedded(handbook, endpoint):
    use(handbook, endpoint)
    handbook.index({"a.md": "You are reimbursed", "b.md": "Park outside"})
    Document.objects.get(name="b.md").file.path.write_text("Park outside. A footnote")
    Segment.objects.update(keywords=keywords.encode([Passage(0, "", "", "Obsolete")]))
    Document.objects.update(version=F("version") - 1)
    assert (len(handbook.found("obsolete")), indexing.is_due()) == (2, True)
    endpoint.texts.clear()

    index_all()

    assert [text.partition("Park")[2] for text in endpoint.texts] == [" outside. A footnote"]
    assert (handbook.found("money"), handbook.counts(), indexing.is_due()) == (["a.md"], (2, 0, 0), False)
    choose(handbook.api, kind="none")
    assert (handbook.found("obsolete"), handbook.found("footnote")) == ([], ["b.md"])


def test_a_long_document_is_embedded_over_several_turns(handbook, endpoint, monkeypatch):
    monkeypatch.setattr(vectors, "_TURN_SECONDS", 0)
    handbook.index({"long.md": "# Part\nText\n" * 330})
    use(handbook, endpoint)

    indexing.take_turn()
    assert (Segment.objects.exclude(embedder="").count(), handbook.counts()) == (1, (1, 1, 0))
    index_all()
    assert (len(endpoint.texts), handbook.counts()) == (1 + 330, (1, 0, 0))


def test_while_the_model_fails_keywords_work_and_the_reason_is_given(handbook, endpoint):
    use(handbook, endpoint)
    endpoint.refuses = ""

    handbook.index({"a.md": "You are reimbursed"})

    assert (handbook.found("reimbursed"), handbook.counts()) == (["a.md"], (1, 0, 0))
    assert "Not today" in handbook.state()["keywords_only"]
    assert "Not today" in handbook.api.get("/embedding-service").json()["problem"]
    assert "Not today" in handbook.search("money")["caveats"][0]
    endpoint.refuses = None
    EmbeddingService.objects.update(paused_until=0)
    index_all()
    assert (handbook.found("money"), handbook.state()["keywords_only"]) == (["a.md"], "")


def test_a_query_that_cannot_be_embedded_is_searched_by_its_keywords(handbook, endpoint):
    use(handbook, endpoint)
    handbook.index({"a.md": "You are reimbursed"})
    endpoint.refuses = ""

    found = handbook.search("reimbursed")

    assert [hit["document"] for hit in found["items"]] == ["a.md"]
    assert found["caveats"][0].startswith("Only keywords were searched. The embedding model “plain” failed.")


def test_a_document_that_the_model_refuses_holds_up_no_other(handbook, endpoint, monkeypatch):
    monkeypatch.setattr(vectors, "PAUSE_SECONDS", 0)
    use(handbook, endpoint)
    endpoint.refuses = "Odd"

    handbook.index({"a.md": "You are reimbursed", "b.md": "Odd words"})

    assert (handbook.found("money"), handbook.counts()) == (["a.md"], (2, 0, 1))
    assert Document.objects.get(name="b.md").problem.startswith("Only its keywords are searched.")
    use(handbook, endpoint, "mirror")
    assert handbook.counts() == (2, 2, 0)


def test_by_default_a_missing_local_model_is_the_reason(handbook, monkeypatch):
    def missing(model, _):
        raise embedding.EmbeddingError(f"{model} is missing.")

    monkeypatch.setattr(embedding, "local_embedder", missing)
    EmbeddingService.objects.all().delete()

    handbook.index({"a.md": "Text"})

    assert (handbook.counts(), handbook.state()["keywords_only"]) == (
        (1, 0, 0),
        f"{embedding.DEFAULT_MODEL} is missing.",
    )


def test_a_choice_that_does_not_work_is_not_saved_and_names_its_field(handbook, endpoint):
    endpoint.refuses = ""
    provider = {"kind": "provider", "llm_configuration_id": endpoint.configuration}
    for body, field in [
        ({"kind": "folder", "folder": "models/mine"}, "folder"),
        (provider, "model"),
        (provider | {"model": "plain"}, "model"),
        (provider | {"model": "plain", "llm_configuration_id": 999_999}, "llm_configuration_id"),
    ]:
        response = choose(handbook.api, **body)
        assert (response.status_code, f'"{field}"' in response.text) == (422, True)
    assert EmbeddingService.objects.get().kind == "none"


def test_the_configuration_in_use_cannot_be_deleted(handbook, endpoint):
    use(handbook, endpoint)
    path = f"/llm-configurations/{endpoint.configuration}"

    assert "used by the knowledge bases" in handbook.api.delete(path).text
    choose(handbook.api, kind="none")
    assert handbook.api.delete(path).status_code == 204
