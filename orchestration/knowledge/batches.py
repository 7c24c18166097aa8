from collections.abc import Callable, Iterable, Iterator

_MOST_ITEMS = 50


def batches[T](
    items: Iterable[T], weight: Callable[[T], int] = lambda _: 0, most: int = 1, count: int = _MOST_ITEMS
) -> Iterator[list[T]]:
    """Each ends at `count` items, or once it weighs `most`. SQLite has one writer, so transactions must be short."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += weight(item)
        if len(batch) >= count or total >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
