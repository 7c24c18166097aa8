"""Labelled retrieval sets in BEIR's form, and their measure."""

import csv
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class LabelledSet:
    documents: dict[str, str]
    """As Markdown, by file name."""
    queries: list[str]
    gains: list[dict[str, int]]
    """For each query, how relevant its documents are."""

    def ndcg(self, rankings: list[list[str]]) -> float:
        """At 10. A document counts where its best passage stands."""
        scores = (
            _discounted([gains.get(name, 0) for name in dict.fromkeys(ranking)])
            / _discounted(sorted(gains.values(), reverse=True))
            for ranking, gains in zip(rankings, self.gains, strict=True)
        )
        return sum(scores) / len(rankings)


def _discounted(gains: list[int]) -> float:
    return sum(gain / math.log2(place) for place, gain in enumerate(gains[:10], 2))


def _by_id(path: Path) -> dict[str, Any]:
    with path.open("rb") as lines:
        return {row["_id"]: row for row in map(json.loads, lines)}


def load(folder: Path) -> LabelledSet:
    corpus, queries = _by_id(folder / "corpus.jsonl"), _by_id(folder / "queries.jsonl")
    # A file's name counts in the search, and an id may give the topic away.
    names = {key: f"{number}.md" for number, key in enumerate(corpus)}
    gains: dict[str, dict[str, int]] = {}
    with (folder / "qrels" / "test.tsv").open() as labels:
        for query, key, gain in list(csv.reader(labels, delimiter="\t"))[1:]:
            if int(gain) > 0:
                gains.setdefault(query, {})[names[key]] = int(gain)
    documents = {
        names[key]: (f"# {row['title']}\n\n" if row.get("title") else "") + row["text"] for key, row in corpus.items()
    }
    return LabelledSet(documents, [queries[query]["text"] for query in gains], list(gains.values()))
