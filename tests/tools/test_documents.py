import io
import json
import sys
import zipfile
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from PIL import Image
from pypdf import PdfWriter

from orchestration.adapters.documents import formats, reader, sheets
from orchestration.adapters.documents.reading import Source, Unreadable

SAMPLES = Path(__file__).with_name("samples")
LETTER = "Item;City;Price\r\nCafé crème;Zürich;1.234,50 €\r\n“Piñata”;Málaga;19,99 €\r\n"


def sample(name):
    return (SAMPLES / name).read_bytes()


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def pdf_with_password(password):
    writer = PdfWriter(clone_from=SAMPLES / "gap.pdf")
    writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def text_in(name, data):
    return formats.extract(data, Source(name)).text


@pytest.fixture
def stored(tmp_path):
    return tmp_path / "original"


@pytest.fixture
def read(stored):
    """Through the subprocess, as a run does."""

    def read_(name, data):
        stored.write_bytes(data)
        return reader.read(stored, Source(name))

    return read_


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_text_reads_the_same_however_windows_saved_it(encoding):
    assert text_in("prices.csv", LETTER.encode(encoding)) == LETTER


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Price: £5"),
        ("cp1252", "“Hi”"),
        ("cp1251", "Имя;Город;Сумма\r\nИван Петров;Москва;120,50\r\n"),
        ("cp1253", "Η επόμενη συνάντηση θα γίνει την Πέμπτη στην Αθήνα."),
        ("cp1254", "Ad;Şehir\r\nAyşe Yılmaz;İstanbul\r\nÇağrı Doğan;Eskişehir\r\n"),
        ("utf-8", "\x1b[32mok\x1b[0m"),
        ("cp1252", "a,b\n" * 5000 + "René,3"),
        ("gbk", "姓名,城市\n张伟,北京\n"),
        ("cp932", "三月の売上報告です。売上は増えました。"),
    ],
    ids=lambda text: text[:6],
)
def test_other_code_pages(encoding, text):
    assert text_in("report.txt", text.encode(encoding)) == text


def test_escaped_letters_in_json_are_written_out():
    data = {"city": "Zürich 👍", "path": "C:\\u00fc", "bell": "\a"}
    assert text_in("data.json", json.dumps(data).encode()) == json.dumps(data, ensure_ascii=False)


def test_the_user_is_told_of_a_guessed_code_page(read):
    assert "read as Windows-1252" in read("prices.csv", LETTER.encode("cp1252")).caveat


@pytest.mark.parametrize("encoding", ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_needs_no_warning(encoding):
    assert not formats.extract(LETTER.encode(encoding, "replace"), Source("prices.csv")).caveat


@pytest.mark.parametrize(("code_page", "text"), [("cp1250", "Łukasz;Łódź"), ("cp1251", "Иван;Москва"), ("cp1251", "é")])
def test_an_admin_can_name_the_local_code_page_and_unicode_still_works(read, stored, monkeypatch, code_page, text):
    monkeypatch.setenv("TEAMSITE_CODE_PAGE", code_page)
    read("people.csv", text.encode("utf-8" if text == "é" else code_page))
    assert reader.text_of(stored) == text


def test_reading_that_takes_too_long_is_ended_and_not_tried_again(read, stored):
    stored.write_bytes(sample("gap.pdf"))
    late = reader.read(stored, Source("gap.pdf"), seconds=0.001)
    assert "over the limit of 0.001 seconds" in late.problem
    assert read("gap.pdf", sample("gap.pdf")) == late


def test_a_file_is_parsed_once(read, stored):
    first = read("prices.csv", LETTER.encode())
    assert read("prices.csv", b"Changed") == first
    assert reader.text_of(stored) == LETTER.replace("\r", "").strip()


def test_word_keeps_headings_lists_and_tables():
    text = text_in("policy.docx", sample("policy.docx"))
    assert text.startswith("# Travel policy\n\n* Book trains early.")
    assert text.endswith("| City | Limit |\n| --- | --- |\n| Zürich | €180 |")


def test_word_keeps_clause_numbers_merged_cells_notes_and_page_margins():
    lines = [line for line in text_in("contract.docx", sample("contract.docx")).splitlines() if line]
    assert lines[:2] == ["[In the header of the pages]", "Draft 3"]
    labels = ["# 1. Fees", "1.1 The fee is 200", "An aside.", "1.2 Pay", "(a) ", "(b) ", "(i) ", "# 2. Limits", "2.1 "]
    assert [line[: len(label)] for line, label in zip(lines[2:], labels, strict=False)] == labels
    assert lines[13:16] == [r"| North | Oslo | A\|B |", "|  | Bergen | C |", "9. Annex"]
    assert all(words in " ".join(lines[16:]) for words in ("Before tax.", "Is this needed?", "Contract 2024-117"))


def test_a_pdf_keeps_a_tables_columns_and_does_not_interleave_columns_of_prose():
    _, heading, rent, sales, *prose = text_in("ledger.pdf", sample("ledger.pdf")).splitlines()
    assert rent.index("1200") < heading.index("Credit") <= sales.index("800")
    assert prose == ["Left one", "Left two", "Right one", "Right two"]


def test_a_pdf_marks_its_pages_and_tells_of_those_without_text(read, stored):
    assert read("gap.pdf", sample("gap.pdf")).caveat.endswith("left out: 2.")
    assert reader.text_of(stored) == "[Page 1]\nHello café\n\n[Page 3]\nThird"


def test_a_pdf_that_only_restricts_editing_is_read():
    assert "Hello café" in text_in("gap.pdf", pdf_with_password(""))


def test_excel_cells_mean_what_they_show():
    book = Workbook()
    book.active.append(["Code", "Share", "Day", "At", "Sum", "Note"])
    book.active.append([])
    book.active.append([501, 0.075, date(2024, 3, 1), datetime(2024, 3, 1, 9, 30), "=A3*2", "a, b"])
    book.active["A3"].number_format, book.active["B3"].number_format = "00000", "0.0%"
    book.create_sheet("Empty")
    book.create_sheet("Rates")["B1"] = 0.1 + 0.2
    book["Rates"].sheet_state = "hidden"
    assert text_in("book.xlsx", saved(book.save)).splitlines() == [
        "[Sheet Sheet]",
        "Code,Share,Day,At,Sum,Note",
        '00501,7.5%,2024-03-01,2024-03-01 09:30:00,=A3*2,"a, b"',
        "",
        "[Sheet Rates (hidden)]",
        ",0.3",
    ]


@pytest.mark.parametrize("padding", [0, sheets.LARGE_BYTES], ids=["small", "large"])
def test_a_workbook_reads_the_same_at_any_size(padding):
    book = Workbook()
    cells = {"B2": (501, "00000"), "C2": (0.075, "0.0%"), "D2": (9.5, "0.00 [$€-407]"), "F2": (3, '0" %"')}
    for place, (value, pattern) in cells.items():
        book.active[place], book.active[place].number_format = value, pattern
    book.active.append([date(2024, 3, 1), "#DIV/0!", True])
    book.create_sheet("Rates").append([1])
    book["Rates"].sheet_state = "hidden"
    file = io.BytesIO(saved(book.save))
    with zipfile.ZipFile(file, "a") as package:
        package.writestr("xl/media/photo.png", bytes(padding))
    assert text_in("book.xlsx", file.getvalue()) == (
        "[Sheet Sheet]\n,00501,7.5%,9.5 €,,3\n2024-03-01,#DIV/0!,TRUE\n\n[Sheet Rates (hidden)]\n1\n"
    )


def test_an_old_workbook_keeps_its_formats():
    assert text_in("rates.xls", sample("rates.xls")).endswith(",00501,7.5%,12.5 £\n")


def test_an_old_workbook_is_read_whatever_its_name():
    assert "Café crème,Zürich,2024-03-14,1234.5\n" in text_in("orders.csv", sample("orders.xls"))


def test_a_photo_is_turned_upright_scaled_down_and_loses_its_camera_notes(read, stored):
    notes = Image.Exif()
    notes[0x0112] = 6
    reading = read("photo.jpg", saved(Image.new("RGB", (3000, 1500)).save, "jpeg", exif=notes))
    with Image.open(stored.with_name(reading.image)) as copy:
        assert (copy.format, copy.size, dict(copy.getexif())) == ("JPEG", (1000, 2000), {})


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("locked.xlsx", lambda: sample("locked.xlsx"), "encrypted"),
        ("locked.pdf", lambda: pdf_with_password("secret"), "encrypted"),
        ("scan.pdf", lambda: saved(Image.new("RGB", (9, 9)).save, "pdf"), "scanned"),
        ("cut.pdf", lambda: sample("gap.pdf")[:500], "corrupt"),
        ("cut.docx", lambda: sample("policy.docx")[:5000], "corrupt"),
        ("cut.png", lambda: saved(Image.effect_noise((99, 99), 9).save, "png")[:200], "corrupt"),
        ("empty.txt", lambda: b"", "empty"),
        ("blank.txt", lambda: b" \r\n", "no text"),
        ("program", lambda: bytes(range(256)) * 8, "not a kind of file"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, name, data, cause):
    assert cause in read(name, data()).problem


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory.")
def test_a_small_file_that_unpacks_hugely_meets_the_memory_cap(read):
    assert "limit of 1024 MB" in read("huge.png", saved(Image.new("1", (13_300, 13_300)).save, "png")).problem


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_any_unicode_text_comes_back_unchanged(text, encoding):
    assert text_in("notes.md", text.encode(encoding)) == text


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.binary())
def test_any_bytes_give_text_no_longer_than_themselves_or_a_refusal(data):
    with suppress(Unreadable):
        assert len(text_in("notes.txt", data)) <= len(data)
