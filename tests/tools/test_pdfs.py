import io

import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import FreeText, Text
from pypdf.generic import ArrayObject, ContentStream, DictionaryObject, NameObject

from orchestration.adapters.documents.reading import Unreadable

from .documents import SAMPLES, extracted, lines_in, saved, text_in

FONT = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}


def page_with(drawn, *, scanned=False):
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800)
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in FONT.items()})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    contents = ContentStream(None, writer)
    contents.set_data(f"BT /F 12 Tf {drawn} ET".encode())
    page.replace_contents(contents)
    if scanned:
        page.merge_page(PdfReader(io.BytesIO(saved(Image.new("L", (600, 800)).save, "pdf"))).pages[0], over=False)
    return writer


def test_a_tables_columns_stay_and_columns_of_prose_are_not_interleaved():
    _, heading, rent, sales, *prose = text_in("ledger.pdf").splitlines()
    assert rent.index("1200") < heading.index("Credit") <= sales.index("800")
    assert prose == ["Left one", "Left two", "Right one", "Right two"]


def test_pages_are_marked_and_a_blank_one_is_no_loss():
    found = extracted("gap.pdf")
    assert found.text == "[Page 1]\nHello café\n\n[Page 3]\nThird"
    assert (found.omissions.left_out, found.omissions.remark) == ("", "Passed over: 1 blank page (2).")


def test_a_pdf_that_only_restricts_editing_is_read():
    writer = PdfWriter(clone_from=SAMPLES / "gap.pdf")
    writer.encrypt("", "owner", algorithm="AES-128")
    assert "Hello café" in text_in("gap.pdf", saved(writer.write))


@pytest.mark.parametrize(
    "drawn",
    [
        "72 400 Td (83,190,556) Tj /F 7 Tf 5 Ts (2) Tj /F 12 Tf 0 Ts ( people) Tj",
        "72 400 Td (83,190,556) Tj /F 7 Tf 60 5 Td (2) Tj /F 12 Tf 4 -5 Td ( people) Tj",
        "0 1 -1 0 300 100 Tm (83,190,556) Tj /F 7 Tf 60 5 Td (2) Tj /F 12 Tf 4 -5 Td ( people) Tj",
        "72 400 Td (83,190,556) Tj ET BT .6 0 0 .6 132 405 Tm (2) Tj ET BT 136 400 Td ( people) Tj",
    ],
    ids=["rise", "moved", "rotated", "scaled"],
)
def test_a_footnotes_mark_does_not_join_its_number(drawn):
    assert "".join(text_in("a.pdf", saved(page_with(drawn).write)).split()) == "[Page1]83,190,556^2^people"


def test_a_printed_document_keeps_its_raised_figures_and_tells_of_its_picture():
    assert "Residents: 83,190,556^2^ and H₂O at 2*3*4." in lines_in("lease.pdf")
    assert extracted("lease.pdf").omissions.left_out == "Left out: 1 picture."


def test_a_page_of_dates_is_not_taken_for_the_names_of_glyphs():
    assert "1/12/24" in text_in("a.pdf", saved(page_with("72 400 Td (1/12/24) Tj").write))


def test_damaged_notes_do_not_cost_the_text():
    writer = page_with("72 400 Td (Amount: 750) Tj")
    writer.pages[0][NameObject("/Annots")] = ArrayObject([DictionaryObject({NameObject("/Subtype"): ArrayObject()})])
    found = extracted("a.pdf", saved(writer.write))
    assert "Amount: 750" in found.text and found.omissions.left_out == "Left out: 1 damaged part (notes on page 1)."


def test_typed_on_text_notes_and_attached_files():
    writer = page_with("72 400 Td (Amount:) Tj")
    writer.add_annotation(0, FreeText(text="750 zł", rect=(150, 395, 250, 415)))
    writer.add_annotation(0, Text(text="Too high", rect=(300, 395, 320, 415)))
    writer.add_attachment("terms.txt", b"Ten days")
    found = extracted("a.pdf", saved(writer.write))
    assert found.text.splitlines()[1:4] == ["Amount:", "[Typed on the page: 750 zł]", "[Comment: Too high]"]
    assert found.omissions.left_out == "Left out: 1 attached file (“terms.txt”)."


def test_a_scanners_footer_does_not_make_a_scan_readable():
    writer = page_with("400 20 Td (Scanned with a phone) Tj", scanned=True)
    with pytest.raises(Unreadable, match="probably scanned"):
        extracted("a.pdf", saved(writer.write))
    writer.append(SAMPLES / "ledger.pdf")
    assert extracted("a.pdf", saved(writer.write)).omissions.left_out == "Left out: 1 scanned or drawn page (1)."


def test_a_scan_is_known_when_its_page_was_placed_on_another():
    writer = page_with("400 20 Td (Scanned with a phone) Tj", scanned=True)
    page, form = writer.pages[0], writer.pages[0].get_contents()
    form.update({NameObject("/Subtype"): NameObject("/Form"), NameObject("/Resources"): page["/Resources"]})
    placed = writer.add_page(page_with("ET q .8 0 0 .8 30 0 cm /Inner Do Q BT").pages[0])
    page.replace_contents(form)
    inner = DictionaryObject({NameObject("/Inner"): page.raw_get("/Contents")})
    placed["/Resources"][NameObject("/XObject")] = inner
    writer.append(SAMPLES / "ledger.pdf")
    assert extracted("a.pdf", saved(writer.write)).omissions.left_out == "Left out: 2 scanned or drawn pages (1, 2)."


def test_a_title_over_a_photograph_and_a_recognised_scan_are_read():
    title = extracted("a.pdf", saved(page_with("200 400 Td (Annual report) Tj", scanned=True).write))
    recognised = extracted("a.pdf", saved(page_with("3 Tr 200 400 Td (Annual report) Tj", scanned=True).write))
    assert "Annual report" in title.text and title.omissions.left_out == "Left out: 1 picture."
    assert "Annual report" in recognised.text and not recognised.omissions.left_out


def test_text_with_a_line_through_it_is_marked_and_underlined_text_is_not():
    words = "72 400 Td (Rent ) Tj ET BT 100 400 Td (5000) Tj ET BT 127 400 Td (750) Tj ET"
    underline, grid = "127 398 m 147 398 l S", "20 404 m 580 404 l S"
    for line in ("100 403.5 m 127 403.5 l S", "100 403 27 .6 re f"):
        found = extracted("a.pdf", saved(page_with(f"{words} {line} {underline} {grid} BT").write))
        assert ("".join(found.text.split()), found.omissions.left_out) == ("[Page1]Rent~~5000~~750", "")


def test_a_line_through_part_of_a_piece_of_text_is_told():
    page = page_with("72 400 Td (Rent 5000750 a month) Tj ET 100 403 27 .6 re f BT")
    assert "1 strike-out (page 1" in extracted("a.pdf", saved(page.write)).omissions.left_out


def test_a_stacked_fraction_keeps_its_bar_and_a_total_gets_none():
    fraction = "72 400 Td (Add 3) Tj ET BT 108 407 Td (1) Tj ET 107 403 9 .5 re f BT 108 393 Td (2) Tj ET"
    total = "BT 108 307 Td (4) Tj ET 107 303 9 .5 re f BT 108 293 Td (9) Tj"
    assert text_in("a.pdf", saved(page_with(f"{fraction} {total}").write)).split()[2:] == ["Add", "3", "1/2", "4", "9"]
