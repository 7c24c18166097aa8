"""Finding what was saved somewhere else while a form was open.

A form carries, in inputs named `seen`, a fingerprint of each stored value that it showed. That tells a field that was
edited here from one that changed elsewhere.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from django.http import QueryDict
from django.utils.text import normalize_newlines

from orchestration.adapters.bounded_json import BoundedDecoder
from orchestration.teams.changes import Change

Value = str | bool | list[str]


def in_words(value: Value) -> str:
    if isinstance(value, bool):
        return "On" if value else "Off"
    return "\n".join(value) if isinstance(value, list) else value


def by_name(names: Mapping[Any, Any]) -> Callable[[Value], str]:
    """Puts a choice, or a list of them, in words."""
    known = {str(key): str(name) for key, name in names.items()}
    return lambda value: "\n".join(known.get(each, each) for each in _as_list(value))


@dataclass(frozen=True)
class Stored:
    """A value as it is saved, written as its input would send it."""

    label: str
    value: Value
    words: Callable[[Any], str] = in_words
    in_form: bool = True

    @classmethod
    def secret(cls, label: str, encrypted: str) -> Self:
        return cls(label, encrypted, lambda stored: "A new value" if stored else "", in_form=False)


@dataclass(frozen=True)
class Difference:
    change: Change
    """From what the form held to what is saved."""
    in_form: bool
    edited_here: bool = False


def fingerprint(value: Value) -> str:
    texts = [normalize_newlines(text) for text in _as_list(value)]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


def fingerprints(stored: Mapping[str, Stored]) -> str:
    return json.dumps({name: fingerprint(each.value) for name, each in stored.items()})


def seen_in(post: QueryDict) -> dict[str, str]:
    seen: dict[str, str] = {}
    for text in post.getlist("seen"):
        with suppress(ValueError, TypeError, RecursionError):
            seen.update(json.loads(text, cls=BoundedDecoder))
    return seen


def reconcile(stored: Mapping[str, Stored], post: QueryDict) -> tuple[QueryDict, list[Difference]]:
    """What changed elsewhere, and the form with those changes in each field that was not edited here."""
    seen, merged, differences = seen_in(post), post.copy(), []
    for name, each in stored.items():
        now = fingerprint(each.value)
        if seen.get(name, now) == now:
            continue
        if not each.in_form:
            differences.append(Difference(Change(each.label, "", each.words(each.value)), in_form=False))
        elif fingerprint(typed := _typed(post, name, like=each.value)) != now:
            change = Change(each.label, *(normalize_newlines(each.words(value)) for value in (typed, each.value)))
            edited_here = fingerprint(typed) != seen[name]
            differences.append(Difference(change, in_form=True, edited_here=edited_here))
            if not edited_here:
                merged.setlist(name, _as_list(each.value))
    return merged, differences


def _typed(post: QueryDict, name: str, like: Value) -> Value:
    if isinstance(like, bool):
        return name in post
    return [text for text in post.getlist(name) if text.strip()] if isinstance(like, list) else post.get(name, "")


def _as_list(value: Value) -> list[str]:
    if isinstance(value, bool):
        return ["on"] if value else []
    return value if isinstance(value, list) else [value]
