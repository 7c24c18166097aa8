"""A cache bounded by characters, since one entry may be a word or a book."""

from collections import OrderedDict
from collections.abc import Callable
from threading import Lock

_CHARACTERS_AN_ENTRY = 300


class TextCache[T: str | tuple[str, ...]]:
    """Wraps a function from texts to text. What was asked for least recently is forgotten first."""

    def __init__(self, work: Callable[..., T], characters: int) -> None:
        self._work, self._room = work, characters
        self._results: OrderedDict[tuple[str, ...], T] = OrderedDict()
        self._lock = Lock()

    def __call__(self, *texts: str) -> T:
        with self._lock:
            if texts in self._results:
                self._results.move_to_end(texts)
                return self._results[texts]
        result = self._work(*texts)
        with self._lock:
            if texts not in self._results:
                self._results[texts] = result
                self._room -= _size(texts, result)
            while self._room < 0:
                self._room += _size(*self._results.popitem(last=False))
        return result


def _size(texts: tuple[str, ...], result: str | tuple[str, ...]) -> int:
    results = (result,) if isinstance(result, str) else result
    return _CHARACTERS_AN_ENTRY + sum(map(len, texts + results))
