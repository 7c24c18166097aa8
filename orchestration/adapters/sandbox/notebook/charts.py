"""A matplotlib backend under which a figure that is shown or left open, and never saved, becomes a PNG file."""

from itertools import count
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.backend_bases import DrawEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_shown: list[Figure] = []
_saved: set[Axes] = set()
"""Not figures, since one that is cleared can hold another chart."""


class FigureCanvas(FigureCanvasAgg):
    def print_figure(self, *arguments: Any, **options: Any) -> Any:
        # `plt.savefig` after `plt.show` is given a new, empty figure, but means the one that was shown.
        if _shown and not self.figure.axes:
            return _shown[-1].savefig(*arguments, **options)
        return super().print_figure(*arguments, **options)


def show(*_: Any, **__: Any) -> None:
    _shown.extend(map(plt.figure, plt.get_fignums()))
    plt.close("all")


def note_saving(figure: Figure) -> None:
    """A hook of pyplot's, so that it also works once the code has chosen another backend."""

    def drawn(event: DrawEvent) -> None:
        if event.canvas.is_saving():
            _saved.update(figure.axes)

    figure.canvas.mpl_connect("draw_event", drawn)


def save_the_rest(folder: Path) -> None:
    show()
    paths = (folder / ("chart.png" if number == 1 else f"chart-{number}.png") for number in count(1))
    for figure in _shown:
        if not _saved.issuperset(figure.axes):
            figure.savefig(next(path for path in paths if not path.exists()))
