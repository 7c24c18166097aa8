import io
import json
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfWriter

from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import Source, Unreadable

from .documents import SAMPLES, extracted, sample, saved, text_in

LETTER = "Article;Ville;Prix\r\nCafé crème;Genève;1.234,50 €\r\n“Gâteau” à la crème;Besançon;19,99 €\r\n"


def pdf_with_password(password):
    writer = PdfWriter(clone_from=SAMPLES / "gap.pdf")
    writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32"])
def test_text_reads_the_same_however_windows_saved_it(encoding):
    assert text_in("prices.csv", LETTER.encode(encoding)) == LETTER


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Łódź"),
        ("cp1250", "Imię;Miasto\r\nŁukasz;Łódź\r\nMałgorzata;Gdańsk\r\n"),
        ("cp1250", "Děkuji za objednávku, zboží odešleme zítra."),
        ("cp1257", "Rīga ir Latvijas galvaspilsēta un lielākā pilsēta."),
        ("cp1252", "item,price\nDesk,£120\nChair,£45\n"),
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
    reading = read("people.csv", "Łukasz;Łódź".encode("cp1250"))
    assert "read as Windows-1250" in reading.remark and not reading.left_out


@pytest.mark.parametrize("encoding", ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_needs_no_warning(encoding):
    assert not extracted("prices.csv", LETTER.encode(encoding, "replace")).omissions.remark


@pytest.mark.parametrize(("code_page", "text"), [("cp1252", "Price: £5"), ("cp1251", "Иван;Москва"), ("cp1251", "é")])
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


def test_a_file_that_an_earlier_release_read_is_read_again_but_not_lost_if_that_takes_too_long(read, stored):
    earlier = json.dumps({"characters": 9, "image": "", "problem": "", "caveat": ""})
    stored.with_name("reading.json").write_text(earlier)
    stored.with_name("text.txt").write_text("<p>Hi</p>")
    stored.write_text("<p>Hi</p>")
    assert reader.read(stored, Source("page.html"), seconds=0.001).characters == 9
    stored.with_name("reading.json").write_text(earlier)
    assert reader.read(stored, Source("page.html")).characters == 2
    assert reader.text_of(stored) == "Hi"


@pytest.mark.parametrize(("mode", "grey", "kind"), [("I;16", 32896, "png"), ("I", 32896, "tiff"), ("F", 0.502, "tiff")])
def test_an_image_of_more_than_8_bits_keeps_its_shades(mode, grey, kind):
    copy = extracted("grey", saved(Image.new(mode, (4, 4), grey).save, kind)).image
    assert Image.open(io.BytesIO(copy)).getpixel((0, 0)) == pytest.approx((128, 128, 128), abs=1)


def test_the_later_pages_of_an_image_are_told_of(read):
    page = Image.new("1", (8, 8))
    fax = read("fax.tif", saved(page.save, "tiff", save_all=True, append_images=[page, page]))
    assert fax.image and fax.left_out == "Left out: 2 later pages or frames."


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
