import asyncio
import threading

import pytest

from orchestration.adapters.documents import reader
from orchestration.adapters.providers.endpoint import Endpoint
from orchestration.adapters.search import embedding, file_search, keywords, remote_embedder
from orchestration.adapters.search.embedding import EmbeddingError
from orchestration.adapters.search.index import Index, search
from orchestration.adapters.search.local_embedder import LocalEmbedder
from orchestration.adapters.search.passages import split
from orchestration.adapters.tools.files import Keywords, Part, StoredFile, read_part, search_files
from tests.support.provider import fails

HANDBOOK = {
    "money back if I cancel": "Customers who end their subscription within 30 days are reimbursed in full.",
    "I lost my laptop": "Report a missing or stolen notebook computer to the service desk.",
    "darf ich meinen Hund mitbringen": "Tiere sind im Gebäude nicht gestattet.",
    "能在家上班吗": "员工每周可以远程办公三天。",
}
POLICY = "[Page 1]\nStaff get annual leave.\n[Page 2]\nYou are reimbursed in full."


@pytest.fixture
def remote(provider):
    return embedding.endpoint_embedder(Endpoint(base_url=provider.url, model="embedder", api_key="sk-secret"))


@pytest.fixture
def policy(tmp_path):
    (path := tmp_path / "original").write_text(POLICY)
    return [StoredFile("policy.txt", path, 1)]


def test_the_default_model_is_fetched_once_and_finds_other_words_in_any_language(tmp_path, monkeypatch, model_hub):
    passages = [next(split(text)) for text in HANDBOOK.values()]
    fetched = LocalEmbedder(embedding.DEFAULT_MODEL, tmp_path)
    index = Index(fetched.identity)
    index.put(0, keywords.encode(passages), fetched.vectors(passages))
    assert len(list(tmp_path.iterdir())) == 1

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    offline = LocalEmbedder(embedding.DEFAULT_MODEL, tmp_path)

    def best(query):
        return [match.number for match in search([index], query, 1, offline.meaning(query))]

    assert [best(query) for query in HANDBOOK] == [[0], [1], [2], [3]]
    assert best("who won the world cup in 1998") == []


async def test_a_search_never_waits_for_the_model_and_says_why_it_is_missing(
    tmp_path, monkeypatch, model_hub, provider, policy
):
    monkeypatch.setenv("HF_ENDPOINT", provider.origin)
    embedder = LocalEmbedder("some/model", tmp_path / "models")
    first = await search_files(policy, Keywords(query="reimburse"), embedder)
    assert first.text.endswith("Only keywords were searched. The embedding model is being fetched.")
    with pytest.raises(EmbeddingError, match="could not be fetched"):
        await asyncio.to_thread(embedder.vectors, list(split(POLICY)))
    found = await search_files(policy, Keywords(query="reimburse"), embedder)
    assert [source.place for source in first.sources + found.sources] == ["Page 2"] * 2
    assert "Only keywords were searched. The embedding model some/model could not be fetched" in found.text
    assert provider.origin in found.text
    assert list((tmp_path / "models").iterdir()) == []
    with pytest.raises(EmbeddingError, match="could not be fetched"):
        embedder.meaning("fees")


def test_a_folder_without_a_model_is_refused_with_the_cause(tmp_path):
    with pytest.raises(EmbeddingError, match=r"It has no model\.safetensors"):
        LocalEmbedder(str(tmp_path), tmp_path / "models").vectors(list(split("Hello")))


def test_without_the_extra_the_remedy_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "find_spec", lambda name: None)
    monkeypatch.setattr(embedding, "unusable", embedding.unusable.__wrapped__)
    with pytest.raises(EmbeddingError, match=r"\.\[knowledge\]"):
        embedding.local_embedder("any", tmp_path)


def test_a_providers_rate_limit_is_waited_out_only_in_bulk_and_its_errors_hide_the_key(provider, remote, monkeypatch):
    monkeypatch.setattr(remote_embedder, "_WAITS", (0,))
    provider.embedding_faults += [fails(429)]
    assert remote.vectors(list(split(POLICY)))
    provider.embedding_faults += [fails(429), fails(401, "Wrong key sk-secret")]
    with pytest.raises(EmbeddingError, match="rate limit"):
        remote.meaning("fees")
    with pytest.raises(EmbeddingError, match=r"did not accept the API key.*Wrong key \[hidden\]"):
        remote.meaning("fees")


async def test_a_file_is_embedded_once_and_found_by_meaning_as_a_source(provider, remote, policy):
    for _ in range(2):
        found = await search_files(policy, Keywords(query="money back"), remote)
    offset = POLICY.index("You are")
    [source] = found.sources
    assert (source.title, source.place, source.origin) == ("policy.txt", "Page 2", f"file:{offset}:policy.txt")
    assert found.text == f"In this order, they start at: policy.txt, offset {offset}."
    assert sum("reimbursed" in text for text in provider.embedded) == 1
    assert (await read_part(policy, Part(name="policy", offset=offset))).sources == (source,)


async def test_a_search_does_not_wait_long_for_vectors(remote, policy, monkeypatch):
    gate, embed = threading.Event(), remote.vectors
    monkeypatch.setattr(remote, "vectors", lambda *given: gate.wait(60) and embed(*given))
    monkeypatch.setattr(file_search, "EMBEDDING_WAIT_SECONDS", 0)
    found = await search_files(policy, Keywords(query="leave"), remote)
    [(_, job)] = file_search._under_way.values()
    gate.set()
    job.result(60)
    assert found.text.endswith("Only keywords were searched in “policy.txt”.")
    assert [source.place for source in found.sources] == ["Page 1"]
    assert (await search_files(policy, Keywords(query="vacation"), remote)).sources == found.sources


async def test_a_file_that_was_read_anew_is_indexed_anew(policy):
    await search_files(policy, Keywords(query="leave"))
    policy[0].path.with_name(reader.TEXT_FILE).write_text("A scanned fee.")
    reader.Reading(characters=14).keep_beside(policy[0].path)
    [source] = (await search_files(policy, Keywords(query="fees"))).sources
    assert source.text == "A scanned fee."
