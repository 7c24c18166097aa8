"""The one record of what a reader leaves out of a file. The user and the model are both told of it."""

import re
from collections import defaultdict
from collections.abc import Callable

PICTURE = "picture{s}"
CHART = "chart{s}"
DRAWING = "drawing{s}"
OBJECT = "embedded object{s}"
RECORDING = "recording{s}"
FORM_FIELD = "form field{s}"
ATTACHMENT = "attached file{s}"

LOGO_SQUARE_CM = 20
_MAX_LISTED = 20
_CM = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72, "px": 2.54 / 96, "": 2.54 / 96}
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|svg|[ew]mf|webp)", re.IGNORECASE)
_LANDMARKS = re.compile(r"^\[(?:Page|Sheet|Slide) .*\]$|\[[^\[\]]* left out[^\[\]]*\]", re.MULTILINE)


class Omissions:
    """Lost content makes a run fall short. Minor things, such as a logo, are only remarked on."""

    def __init__(self) -> None:
        self._lost: dict[str, list[str]] = defaultdict(list)
        self._minor: dict[str, list[str]] = defaultdict(list)
        self._remarks: list[str] = []

    def add(self, kind: str, *, name: str = "", description: str = "", minor: bool = False) -> str:
        """Gives the mark that stands in its place in the text. `kind` has `{s}` where its plural ends."""
        (self._minor if minor else self._lost)[kind].append(name)
        label = " ".join(f"{name} {description}".split()).replace("[", "(").replace("]", ")")
        return f"[{kind.format(s='').capitalize()} left out{f': {label}' if label else ''}]"

    def picture(
        self,
        square_cm: float | None,
        description: str = "",
        *,
        decorative: bool = False,
        content: Callable[[], bytes] | None = None,
    ) -> str:
        """`content` reads the picture, for a preview that keeps it."""
        if decorative:
            self.add("decorative picture{s}", minor=True)
            return ""
        small = square_cm is not None and square_cm < LOGO_SQUARE_CM
        description = "" if _FILE_NAME.fullmatch(description) else description
        return self.add(f"small {PICTURE}" if small else PICTURE, description=description, minor=small)

    def remark_that(self, sentence: str) -> None:
        self._remarks.append(sentence)

    def include(self, other: Omissions) -> None:
        for ours, theirs in ((self._lost, other._lost), (self._minor, other._minor)):
            for kind, names in theirs.items():
                ours[kind] += names
        self._remarks += other._remarks

    @property
    def left_out(self) -> str:
        return _sentence("Left out", self._lost)

    @property
    def remark(self) -> str:
        return " ".join(filter(None, [_sentence("Passed over", self._minor), *dict.fromkeys(self._remarks)]))


def _sentence(opening: str, names_by_kind: dict[str, list[str]]) -> str:
    counted = ", ".join(_counted(kind, names) for kind, names in sorted(names_by_kind.items()))
    return counted and f"{opening}: {counted}."


def _counted(kind: str, names: list[str]) -> str:
    named = [name[:100] for name in dict.fromkeys(names) if name]
    listed = ", ".join(named[:_MAX_LISTED]) + ", …" * (len(named) > _MAX_LISTED)
    return f"{len(names)} {kind.format(s='s' * (len(names) > 1))}" + (listed and f" ({listed})")


def square_cm(width: str | None, height: str | None) -> float | None:
    """From lengths as CSS and OpenDocument write them."""
    area = 1.0
    for length in (width, height):
        if not (found := re.fullmatch(r"\s*(\d*\.?\d+)(cm|mm|in|pt|px|)\s*", length or "")):
            return None
        area *= float(found[1]) * _CM[found[2]]
    return area


def styled_square_cm(style: str) -> float | None:
    lengths = dict(re.findall(r"(?<![\w-])(width|height)\s*:([^;]*)", style))
    return square_cm(lengths.get("width"), lengths.get("height"))


def is_only_marks(text: str) -> bool:
    return not _LANDMARKS.sub("", text).strip("|-* \t\r\n")
