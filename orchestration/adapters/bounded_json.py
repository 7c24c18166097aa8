"""JSON from outside. Parsed, a few megabytes of tiny values take hundreds, so the values are counted first."""

import json
import re
from typing import Any

MAX_JSON_VALUES = 500_000

# Each value after the first follows a comma or an opening bracket that is not inside a string.
_UP_TO_A_VALUE = r'(?:"(?:[^"\\]++|\\.)*+"|[^",\[{]++)*+[,\[{]'
_TOO_MANY = re.compile(f"(?:{_UP_TO_A_VALUE}){{{MAX_JSON_VALUES}}}+", re.DOTALL)


class TooManyValues(json.JSONDecodeError):
    def __init__(self) -> None:
        super().__init__(f"it holds over the limit of {MAX_JSON_VALUES:,} values", "", 0)


def has_too_many_values(text: str) -> bool:
    return len(text) > MAX_JSON_VALUES and bool(_TOO_MANY.match(text))


class BoundedDecoder(json.JSONDecoder):
    def decode(self, s: str, *more: Any, **options: Any) -> Any:
        if has_too_many_values(s):
            raise TooManyValues
        return super().decode(s, *more, **options)
