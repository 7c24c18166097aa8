import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE
from typing import Any

import numpy as np
from django.db import transaction

from orchestration.adapters.search import embedding, vectors
from orchestration.models import Document, KnowledgeBase, Segment
from tests.support.knowledge import zipped

from .. import labelled
from ..bench import Bench
from ..chatting import one_by_one, warmed
from ..environments import CACHE, CHECKOUT, bare_variables, peer
from ..figures import Figure
from ..measuring import insist, median, now
from ..ours import Teamsite
from ..suite import Suite
from ..workloads import W0

TARGETS = {"scifact": 0.72, "xquad-de": 0.93, "xquad-zh": 0.94}
_RANKED = 20
_CHATS = 20
_PATIENCE_SECONDS = 3600

type Peer = Callable[..., tuple[Any, float]]


class Base:
    def __init__(self, teamsite: Teamsite, name: str) -> None:
        self._request, self.pk = teamsite.request, teamsite.create("/knowledge-bases", name=name)["id"]
        self._path = f"/api/v1/knowledge-bases/{self.pk}"

    def send(self, documents: dict[str, str]) -> None:
        self._request("POST", f"{self._path}/documents", files={"files": ("all.zip", zipped(documents))}, timeout=600)

    def state(self) -> dict[str, Any]:
        return self._request("GET", self._path).json()

    def add(self, documents: dict[str, str], pause: float = 1) -> int:
        """Returns once they are fully searchable, with the count of passages."""
        self.send(documents)
        deadline = now() + _PATIENCE_SECONDS
        while (state := self.state())["pending"]:
            insist(now() < deadline, "Indexing does not end.")
            time.sleep(pause)
        insist(not state["failed"], "Some documents failed.")
        return state["passages"]

    def search(self, query: str, limit: int = 5) -> list[str]:
        found = self._request("GET", f"{self._path}/search", params={"q": query, "limit": limit}).json()
        insist(not found["caveats"], f"The search was not a full one: {found['caveats']}")
        return [hit["document"] for hit in found["items"]]


def _ours(bench: Bench) -> Teamsite:
    """With its model loaded. That is fetched once, and kept between runs."""
    teamsite = Teamsite(bench)
    (CACHE / "models").mkdir(parents=True, exist_ok=True)
    (teamsite.site.data_dir / "models").symlink_to(CACHE / "models")
    base = Base(teamsite, "To warm up")
    base.add({"a.md": "Hello"})
    base.search("Hello")
    return teamsite


def _peer(bench: Bench) -> Peer:
    command = [peer("chroma") / "bin" / "python", "-m", "benchmarks.engines.chroma", bench.folder()]
    passed_on = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_"))}
    variables = passed_on | bare_variables(bench.folder()) | {"HF_HOME": str(CACHE / "hub")}
    process = bench.spawn(command, cwd=CHECKOUT, env=variables, stdin=PIPE, stdout=PIPE, text=True)

    def call(*task: object) -> tuple[Any, float]:
        print(json.dumps(task), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return call


class _Prose:
    """Paragraphs of the manual's words, each as frequent as it is there."""

    def __init__(self) -> None:
        self._chance = random.Random(1)
        manual = " ".join(page.read_text() for page in sorted((CHECKOUT / "docs").glob("*.md")))
        self._words = [word for word in manual.split() if word.isalpha()]

    def words(self, count: int) -> str:
        return " ".join(self._chance.choices(self._words, k=count))

    def document(self, passages: int, words: int) -> str:
        return "".join(f"# {self.words(2)}\n{self.words(words)}.\n\n" for _ in range(passages))


def quality(bench: Bench) -> Iterator[Figure]:
    if bench.data is None:
        print("Quality is measured only with --data.", file=sys.stderr)
        return
    teamsite, chroma = _ours(bench), _peer(bench) if bench.peers else None
    for folder in sorted(corpus.parent for corpus in bench.data.glob("*/corpus.jsonl")):
        data, base, beside = labelled.load(folder), Base(teamsite, folder.name), None
        base.add(data.documents)
        ours = data.ndcg([base.search(query, _RANKED) for query in data.queries])
        if chroma:
            chroma("add", folder.name, data.documents, True)
            beside = data.ndcg(chroma("search", folder.name, data.queries, _RANKED, False)[0])
        yield Figure(f"nDCG@10 on {folder.name}", "", ours, beside, at_least=TARGETS.get(folder.name))


def indexing(bench: Bench) -> Iterator[Figure]:
    teamsite, prose, count = _ours(bench), _Prose(), bench.sized(10_000, 200)
    documents = {f"{number}.md": prose.document(10, 150) for number in range(count // 10)}
    base, beside = Base(teamsite, "Prose"), None
    with teamsite.meter() as meter:
        passages = base.add(documents, pause=2)
    insist(passages == count, f"There are {passages} passages.")
    if bench.peers:
        chunks, beside = _peer(bench)("add", "prose", documents, True)
        insist(chunks == count, f"The peer has {chunks} passages.")
    yield Figure(f"CPU to embed and store {count:,} passages", "s", meter.cpu, beside, times_less=2)


def _give_random_vectors(teamsite: Teamsite, base: Base) -> None:
    """Real ones would take hours, and are no quicker or slower to search."""
    chance, identity = np.random.default_rng(1), embedding.DEFAULT_MODEL
    with teamsite.site.database(), transaction.atomic():
        for pk, passages in list(Segment.objects.filter(embedder="").values_list("pk", "passages")):
            made_up = vectors.encode(identity, chance.standard_normal((len(passages), 384), np.float32))
            Segment.objects.filter(pk=pk).update(embedder=identity, vectors=made_up)
        Document.objects.update(embedder=identity)
        KnowledgeBase.objects.get(pk=base.pk).note_change()


def large(bench: Bench) -> Iterator[Figure]:
    teamsite, prose, count = _ours(bench), _Prose(), bench.sized(10_000, 100)
    documents = {f"{number}.md": prose.document(10, 100) for number in range(count)}
    queries = [prose.words(10) for _ in range(bench.sized(30, 5))]
    base, beside = Base(teamsite, "Prose"), None
    teamsite.request("PUT", "/api/v1/embedding-service", json={"kind": "none"})
    passages = base.add(documents, pause=2)
    _give_random_vectors(teamsite, base)
    teamsite.request("PUT", "/api/v1/embedding-service", json={"kind": "local"})

    with teamsite.meter() as first:
        base.search(queries[0])
    with teamsite.meter() as meter:
        found = [base.search(query) for query in queries]
    insist(any(found), "Nothing was found.")
    began = now()
    base.add({"7.md": documents["7.md"] + "The quokka sleeps."}, pause=0.1)
    insist(base.search("quokka")[0] == "7.md", "The change was not found.")
    changing = now() - began
    if bench.peers:
        chroma = _peer(bench)
        chroma("add", "prose", documents, False)
        chroma("search", "prose", queries[:1], 5, True)
        beside = chroma("search", "prose", queries, 5, True)[1] / len(queries)

    each = meter.cpu / len(queries)
    yield Figure(f"CPU for a search of {passages:,} passages, with access checked", "ms", each, beside, at_most=0.03)
    yield Figure("CPU for the first search, which loads the index", "s", first.cpu)
    yield Figure("The server's memory, with the model and that index", "MB", meter.peak_memory)
    yield Figure(f"One changed document of {count:,}, until it is fully searchable", "s", changing, at_most=2)


def chatting(bench: Bench) -> Iterator[Figure]:
    teamsite, prose, count = _ours(bench), _Prose(), bench.sized(10_000, 1000)
    warmed(bench, teamsite)
    base, team = Base(teamsite, "Prose"), teamsite.team(bench.model(W0))

    def chat() -> float:
        time.sleep(0.25)
        return one_by_one(teamsite, teamsite.conversations(team, 1), W0)[0].seconds

    times = {"before": [chat() for _ in range(_CHATS)], "read": [], "embedded": []}
    documents = {f"{number}.md": prose.document(10, 100) for number in range(count)}
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(base.send, documents)
        while not sending.done() or base.state()["unread"]:
            times["read"].append(chat())
    times["embedded"] = [chat() for _ in range(_CHATS)]
    insist(base.state()["pending"], "The documents ran out before the chats did.")
    idle = median(times.pop("before"))
    yield Figure("A W0 chat with no indexing", "ms", idle)
    for stage, seconds in times.items():
        name = f"A W0 chat while {count:,} documents are {stage}"
        yield Figure(f"{name}: median", "ms", median(seconds), at_most=2 * idle)
        yield Figure(f"{name}: slowest of {len(seconds)}", "ms", max(seconds))


SUITE = Suite([quality, indexing, large, chatting], "The peer is Open WebUI's default search.", page="search.md")
