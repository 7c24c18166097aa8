"""From a file's bytes to plain data and back, whatever the file describes."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from orchestration.engine.limits import MAX_IMPORT_BYTES

from ..bounded_json import BoundedDecoder
from ..documents.reading import Unreadable
from ..documents.text import decoded
from .errors import TOO_DEEP, FileError
lazy from .yaml_text import read_yaml

TOO_LARGE = f"The file is larger than the limit of {MAX_IMPORT_BYTES // 2**20} MB."


def read_document(content: bytes) -> dict[str, Any]:
    """JSON or YAML. In YAML every scalar but null is a string, and the schema decides what it means."""
    if len(content) > MAX_IMPORT_BYTES:
        raise FileError(TOO_LARGE)
    text = _decode(content)
    if not text.strip():
        raise FileError("The file is empty.")
    if text.lstrip().startswith("```"):
        raise FileError("Line 1 opens a Markdown code block. Remove the ``` lines round the team.")
    document = _read_json(text) if text.lstrip().startswith(("{", "[", "//")) else read_yaml(text)
    if not isinstance(document, dict):
        raise FileError("Line 1: the file should hold one object, with fields such as “name”.")
    return document


def decoding_notes(content: bytes) -> list[str]:
    """For a file that `read_document` took: which code page was guessed, if any."""
    return [remark] if (remark := decoded(content).remark) else []


def write_document(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _decode(content: bytes) -> str:
    try:
        text = decoded(content).text
    except Unreadable:
        raise FileError("The file is not text. Choose a JSON or YAML file.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_json(text: str) -> Any:
    try:
        return json.loads(text, cls=BoundedDecoder, object_pairs_hook=_without_repeats, parse_int=_number)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at")
        raise FileError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {problem}.") from None
    except RecursionError:
        raise FileError(TOO_DEEP) from None


def _number(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)


def _without_repeats(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise FileError(f"The field “{name[:100]}” is given twice in one object. Remove one.")
    return fields
