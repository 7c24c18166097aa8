"""pandas' Excel writers, changed so that text stays text and figures can be read.

Left alone, they turn any text that begins with "=" into a formula, so a cell of someone's data would run in the
spreadsheet of whoever opens the result. No option covers both writers. A formula put into the sheet itself still works.
They also leave every column narrow, and a spreadsheet then shows 564897.03 as 564897, and a date as ###.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from openpyxl.utils import get_column_letter
from pandas.io import excel

_NARROWEST, _WIDEST = 10, 50


class _KeepsText:
    sheets: dict[str, Any]
    engine: str

    def _write_cells(
        self, cells: Iterable[Any], sheet_name: str, startrow: int = 0, startcol: int = 0, **options: Any
    ) -> None:
        cells = list(cells)
        super()._write_cells(cells, sheet_name, startrow, startcol, **options)  # type: ignore[misc]
        sheet = self.sheets[sheet_name]
        lengths: Counter[int] = Counter()
        for cell in cells:
            row, column = startrow + cell.row, startcol + cell.col
            lengths[column] = max(lengths[column], len(str(cell.val)))
            if isinstance(cell.val, str) and cell.val.startswith(("=", "{=")):
                if self.engine == "openpyxl":
                    sheet.cell(row + 1, column + 1).data_type = "s"
                else:
                    sheet.write_string(row, column, cell.val)
        for column, length in lengths.items():
            width = min(max(length + 3, _NARROWEST), _WIDEST)
            if self.engine == "openpyxl":
                # Another frame may stand above this one.
                size = sheet.column_dimensions[get_column_letter(column + 1)]
                size.width = max(size.width, width)
            else:
                sheet.set_column(column, column, width)


def keep_text_as_text() -> None:
    for writer in (excel._OpenpyxlWriter, excel._XlsxWriter):
        excel.register_writer(type(writer.__name__, (_KeepsText, writer), {}))
