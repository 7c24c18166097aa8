import io
import sys
import time
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont
from pypdf import PdfWriter

from orchestration.adapters.documents import formats, ocr, reader
from orchestration.adapters.documents.reading import Source, Unreadable
from tests.support.services import missing

from .documents import SAMPLES, extracted, saved

REFUND = "Customers are reimbursed within 30 days, less a fee of $25."


@pytest.fixture(autouse=True)
def english(monkeypatch):
    monkeypatch.setenv("TEAMSITE_OCR_LANGUAGES", "eng")
    if ocr.unusable():
        missing("Tesseract's English")


def sheet(*lines):
    picture = Image.new("L", (1500, 160 + 60 * len(lines)), "white")
    ImageDraw.Draw(picture).multiline_text((80, 80), "\n".join(lines), font=ImageFont.load_default(40), spacing=20)
    return picture


def pdf_of(*parts):
    writer = PdfWriter()
    for part in parts:
        writer.append(SAMPLES / part if isinstance(part, str) else io.BytesIO(saved(part.save, "pdf")))
    return saved(writer.write)


def test_scanned_pages_are_read_in_the_subprocess_among_the_others(tmp_path):
    (path := tmp_path / "file").write_bytes(pdf_of(sheet(REFUND), "gap.pdf", sheet()))
    reading = reader.read(path, Source("terms.pdf"))
    assert reader.text_of(path).startswith(f"[Page 1]\n{REFUND}\n\n[Page 2]\nHello café\n\n[Page 4]\nThird")
    assert reading.left_out == "Left out: 1 scanned or drawn page (5)."
    assert "recognised from a scan, and may hold mistakes" in reading.remark


def test_a_photo_is_read_upside_down_and_in_shade_but_stays_an_image_in_a_chat():
    if not Path(ocr._folder(), "osd.traineddata").exists():
        missing("Tesseract's data for turned pages")
    page = sheet(*[REFUND] * 4)
    shade = Image.linear_gradient("L").rotate(90).resize(page.size).point(lambda grey: 70 + grey * 0.7)
    photo = saved(ImageChops.multiply(page, shade).rotate(180).save, "jpeg")
    found = formats.extract(photo, Source("terms.jpg", as_text=True))
    assert (found.text.count(REFUND), found.image) == (4, b"")
    assert (extracted("terms.jpg", photo).text, extracted("terms.jpg", photo).image_format) == ("", "jpeg")


def test_the_pages_of_a_fax_are_marked():
    fax = saved(sheet().save, "tiff", save_all=True, append_images=[sheet(REFUND)])
    found = formats.extract(fax, Source("fax.tiff", as_text=True))
    assert found.text == f"[Page 2]\n{REFUND}"
    assert found.omissions.left_out == "Left out: 1 page with no legible text (1)."


def test_a_picture_with_no_text_says_which_languages_were_tried():
    picture = saved(Image.effect_mandelbrot((400, 400), (-2, -1.5, 1, 1.5), 50).save, "png")
    with pytest.raises(Unreadable, match=r"No text could be recognised in the installed languages \(eng\)"):
        formats.extract(picture, Source("art.png", as_text=True))


def test_scans_for_which_there_is_no_time_do_not_cost_the_other_pages(monkeypatch):
    monkeypatch.setattr(ocr, "time", type("Late", (), {"time": staticmethod(lambda: time.time() + 120)}))
    found = formats.extract(pdf_of(sheet(REFUND), "gap.pdf"), Source("terms.pdf", until=time.time() + 60))
    assert found.text == "[Page 2]\nHello café\n\n[Page 4]\nThird"
    assert found.omissions.left_out == "Left out: 1 page for which there was no time (1)."


def test_without_the_extra_or_its_data_the_reason_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("TEAMSITE_OCR_LANGUAGES", "eng,chi_tra_vert")
    with pytest.raises(Unreadable, match=r"probably scanned.*apt install tesseract-ocr-chi-tra-vert$"):
        extracted("terms.pdf", pdf_of(sheet(REFUND)))
    monkeypatch.setitem(sys.modules, "tesserocr", None)
    assert 'pip install ".[ocr]"' in extracted("terms.pdf", pdf_of(sheet(REFUND), "gap.pdf")).omissions.remark
    with pytest.raises(Unreadable, match=r"It is an image.*\[ocr\]"):
        formats.extract(saved(sheet(REFUND).save, "png"), Source("terms.png", as_text=True))
