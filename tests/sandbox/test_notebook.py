import subprocess
import sys
from io import BytesIO
from pathlib import Path

import docx
import openpyxl
import pypdf
import pytest
from PIL import Image

from .calls import failure, needs_a_sandbox, run

pytestmark = needs_a_sandbox
DIGITS = "['12345678901.25', '0.3', '0.000000001']"


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("print('a')\n1 + 1", "a\n2"),
        ("x = 1", "The code printed nothing, and wrote no file."),
        ("```python\nprint('```')\n```", "```"),
        ("\n```\r\n  x = 1\r\n  x\r\n", "1"),
        ("`1 + 1`", "2"),
        ("if __name__ == '__main__':\n    print('é', end='')\n    exit()\nprint('b')", "é"),
        ("pd.Series([12345678901.25, 0.1 + 0.2, 1e-9]).to_string(index=False).split()", DIGITS),
        ("pd.Series([1.5]).sum(), np.array([1e10, 0.5])[1:]", "(1.5, array([0.5]))"),
        ("total = pd.Series([1.1, 2.2]).sum()\nprint('Sum', total, repr(total))\ntotal", f"Sum 3.3 {1.1 + 2.2}\n3.3"),
        ("import os\nos.path.dirname(__file__) == os.getcwd()", "True"),
        ("pd.ExcelWriter('../scratch/a.xlsx').engine", "'openpyxl'"),
        ("len(repr(pd.DataFrame({'a': range(200)})).splitlines())", "201"),
        ("import threading\nthreading.Timer(0.05, print, ['late']).start()", "late"),
        ("from concurrent.futures import *\npool = ThreadPoolExecutor()\npool.submit(abs, -1).result()", "1"),
        ("import sqlite3\nsqlite3.connect('../scratch/a').execute('create table t (a)').rowcount", "-1"),
        ("import duckdb\nduckdb.sql('select 42').fetchall()", "[(42,)]"),
        ("pd.Timestamp('2026-07-01', tz='UTC').tz_convert('Europe/Berlin').hour", "2"),
        ("import statistics, xlrd\nstatistics.mean([1, 3])", "2"),
    ],
)
async def test_it_prints_as_a_notebook_does(code, output):
    assert (await run(code)).output == output


async def test_long_output_keeps_both_its_ends():
    start, note, end = (await run("print('a' * 20_000 + 'z' * 20_000)")).output.splitlines()
    assert (start, end) == ("a" * 10_000, "z" * 9_999)
    assert note == "[20,001 bytes are left out here: the limit is 20,000. Print less.]"


async def test_calls_share_no_variables_and_no_random_state():
    code = "import random\nprint(hasattr(pd, 'mark'), random.random(), np.random.rand())\npd.mark = 1"
    first, second = [(await run(code)).output.split() for _ in range(2)]
    assert (second[0], first[1] == second[1], first[2] == second[2]) == ("False", False, False)


async def test_an_error_shows_the_output_and_only_the_members_own_lines():
    code = "def total(frame):\n    return frame['sum']\nprint('so far')\ntotal(pd.DataFrame())"
    assert (await failure(code)).splitlines() == [
        "Output so far:",
        "so far",
        "",
        "Line 4: total(pd.DataFrame())",
        "Line 2: return frame['sum']",
        "KeyError: 'sum'",
        "No file was saved. Variables do not last between calls, so send the whole corrected code.",
    ]


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("pd.read_csv('sale.csv')", "The files are: notes.md, sales.csv."),
        ("import docx; docx.Document('a.docx')", "The files are: notes.md, sales.csv."),
        ("pd.DataFrame().to_csv('absent/a.csv')", "Use plain file names."),
        ("import absent", "Nothing can be installed."),
        ("import socket; socket.socket()", "The code has no network"),
        ("x = 1\nprint(x", "line 2\n    print(x\n"),
        ("import sys; sys.exit('no data')", "SystemExit: no data"),
        ("input()", "EOFError"),
        ("def f(): f()\nf()", "RecursionError"),
    ],
)
async def test_an_error_says_how_to_mend_it(stored, code, told):
    assert told in await failure(code, files=stored({"sales.csv": b"a", "notes.md": b"b"}))


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("plt.plot([1, 2])", {"chart-2.png"}),
        ("plt.plot([1, 2]); plt.show(); plt.bar([1], [2]); plt.show()", {"chart-2.png", "chart-3.png"}),
        ("plt.plot([1, 2]); plt.savefig('mine.png'); plt.show()", {"mine.png"}),
        ("plt.plot([1, 2]); plt.show(); plt.savefig('mine.png')", {"mine.png"}),
        ("plt.switch_backend('Agg'); plt.plot([1, 2]); plt.savefig('mine.png'); plt.show()", {"mine.png"}),
        ("plt.plot([1, 2]); plt.savefig('mine.png'); plt.clf(); plt.bar([1], [2])", {"mine.png", "chart-2.png"}),
        ("plt.plot([1, 2]); plt.close(); plt.figure()", set()),
    ],
)
async def test_a_figure_is_saved_once_and_over_no_earlier_chart(stored, code, names):
    result = await run(f"plt.rc('figure', dpi=20)\n{code}\nprint('end')", stored({"chart.png": b"earlier"}))
    assert (set(result.written), result.output) == (names, "end")
    assert all(len(Image.open(BytesIO(png)).getcolors(2**16)) > 2 for png in result.written.values())


async def test_it_writes_excel_word_powerpoint_and_pdf():
    code = """
import docx, pptx
from reportlab.platypus import Paragraph, SimpleDocTemplate
pd.DataFrame({"total": [1234.56]}).to_excel("a.xlsx", index=False)
plt.title("Łódź", weight="bold")
plt.savefig("a.png", dpi=20)
document = docx.Document()
document.add_heading(str(pd.read_excel("a.xlsx").total[0]))
document.add_picture("a.png")
document.save("a.docx")
deck = pptx.Presentation()
deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Sales"
deck.save("a.pptx")
SimpleDocTemplate("a.pdf").build([Paragraph("Łódź <b>Привет</b>")])
pptx.Presentation("a.pptx").slides[0].shapes.title.text
"""
    result = await run(code)
    files = {name: BytesIO(content) for name, content in result.written.items()}
    assert (result.output, sorted(files)) == ("'Sales'", ["a.docx", "a.pdf", "a.png", "a.pptx", "a.xlsx"])
    assert openpyxl.load_workbook(files["a.xlsx"]).active["A2"].value == 1234.56
    assert docx.Document(files["a.docx"]).paragraphs[0].text == "1234.56"
    assert pypdf.PdfReader(files["a.pdf"]).pages[0].extract_text().split() == ["Łódź", "Привет"]


@pytest.mark.parametrize(("name", "columns"), [("orders.xls", "4"), ("links.ods", "3")])
async def test_pandas_reads_the_other_kinds_of_workbook_with_no_warning(name, columns):
    sample = Path(__file__).parents[1] / "tools" / "samples" / name
    assert (await run(f"pd.read_excel({name!r}).shape[1]", {name: sample})).output == columns


async def test_a_table_has_its_dates_zeros_and_cents(tmp_path):
    path = tmp_path / "clean"
    rows = """select '007' as code, date '2026-02-01' as day, (i * 100.01 + 0.1)::decimal(18, 2) as amount,
        12345678901234567.89::decimal(38, 2) as huge, null::decimal(9, 2) as nothing from range(20000) t(i)"""
    making = "import duckdb, sys; duckdb.sql(sys.argv[1]).write_parquet(sys.argv[2])"
    subprocess.run([sys.executable, "-c", making, rows, path], check=True)
    code = """
t = read_table("Sales.csv")
print(t.code[0], t.day.dt.month[0], t.huge[0], t.amount.dtype, t.nothing.count())
print(t.groupby("code").amount.sum().to_string(header=False))
"""
    output = (await run(code, tables={"sales": path})).output
    assert output.split() == ["007", "2", "12345678901234567.89", "float64", "0", "007", "20001001900.0"]
    assert "no table “costs”. The tables are: sales." in await failure("read_table('costs')", tables={"sales": path})
