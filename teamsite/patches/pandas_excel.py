"""pandas' Excel writers, changed so that text stays text.

Left alone, they turn any text that begins with "=" into a formula, so a cell of someone's data would run in the
spreadsheet of whoever opens the result. No option covers both writers. A formula put into the sheet itself still works.
"""

from collections.abc import Iterable
from typing import Any

from pandas.io import excel


class _KeepsText:
    sheets: dict[str, Any]
    engine: str

    def _write_cells(
        self, cells: Iterable[Any], sheet_name: str, startrow: int = 0, startcol: int = 0, **options: Any
    ) -> None:
        cells = list(cells)
        super()._write_cells(cells, sheet_name, startrow, startcol, **options)  # type: ignore[misc]
        sheet = self.sheets[sheet_name]
        for cell in cells:
            if isinstance(cell.val, str) and cell.val.startswith(("=", "{=")):
                row, column = startrow + cell.row, startcol + cell.col
                if self.engine == "openpyxl":
                    sheet.cell(row + 1, column + 1).data_type = "s"
                else:
                    sheet.write_string(row, column, cell.val)


def keep_text_as_text() -> None:
    for writer in (excel._OpenpyxlWriter, excel._XlsxWriter):
        excel.register_writer(type(writer.__name__, (_KeepsText, writer), {}))
