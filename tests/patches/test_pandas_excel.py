from io import BytesIO

import openpyxl
import pytest

from tests.sandbox.calls import needs_a_sandbox, run


@needs_a_sandbox
@pytest.mark.parametrize("engine", [None, "openpyxl", "xlsxwriter"])
async def test_text_in_a_frame_stays_text_and_a_formula_put_in_the_sheet_works(engine):
    code = f"""
with pd.ExcelWriter("a.xlsx", engine={engine!r}) as writer:
    pd.DataFrame({{"=head": ["=1+1", "{{=1+1}}", 2]}}).to_excel(writer, index=False, startrow=1, startcol=1)
    sheet = writer.sheets["Sheet1"]
    sheet.cell(6, 2, "=SUM(B5)") if writer.engine == "openpyxl" else sheet.write("B6", "=SUM(B5)")
"""
    sheet = openpyxl.load_workbook(BytesIO((await run(code)).written["a.xlsx"])).active
    cells = [(cell.value, cell.data_type) for cell in sheet["B"][1:]]
    assert cells == [("=head", "s"), ("=1+1", "s"), ("{=1+1}", "s"), (2, "n"), ("=SUM(B5)", "f")]


@needs_a_sandbox
async def test_columns_are_wide_enough_for_their_cents():
    code = """
for engine in ("openpyxl", "xlsxwriter"):
    pd.DataFrame({"total": [123456789012.34]}).to_excel(f"{engine}.xlsx", engine=engine)
"""
    sheets = [openpyxl.load_workbook(BytesIO(file)).active for file in (await run(code)).written.values()]
    assert [round(sheet.column_dimensions["B"].width - 0.4) for sheet in sheets] == [18, 18]
