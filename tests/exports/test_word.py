import io
from zipfile import ZipFile

import docx
import pytest
from docx.enum.text import WD_ALIGN_PARAGRAPH
from lxml import etree
from PIL import Image

from orchestration.adapters.exports.word import word_document


def opened(markdown, **pictures):
    data = word_document(markdown, lambda address: pictures.get(address.removesuffix(".png")))
    with ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if "media/" not in name:
                etree.fromstring(archive.read(name))
    return docx.Document(io.BytesIO(data))


def styled(document):
    return [(paragraph.style.name, paragraph.text) for paragraph in document.paragraphs]


def part(document, name):
    return etree.fromstring(next(each for each in document.part.package.parts if name in each.partname).blob)


def picture(path, size, image_format="PNG", **options):
    Image.new("RGB", size, "teal").save(path, image_format, **options)
    return path


def test_blocks_get_real_styles():
    document = opened(
        "# Plan & co\n\n2*3*4 is **so**\n\n### Less\n\n> Said\n\n```py\nif a < b:\n\tgo()\n```\n\n- [x] Done"
    )
    assert styled(document) == [
        ("Heading 1", "Plan & co"),
        ("Body Text", "2*3*4 is so"),
        ("Heading 3", "Less"),
        ("Quote", "Said"),
        ("Code", "if a < b:\n\tgo()"),
        ("List Paragraph", "☑ Done"),
    ]
    assert [run.bold for run in document.paragraphs[1].runs] == [None, True]
    assert document.core_properties.title == "Plan & co"


def test_each_list_counts_by_itself_from_its_start():
    document = opened("3. a\n\n   - b\n     1. c\n\n   more\n4. d\n9. e\n\nText\n\n1. f\n1. g")
    numbering = document.part.numbering_part.element
    marks = []
    for paragraph in document.paragraphs:
        for number in paragraph._p.xpath(".//w:numId/@w:val"):
            start = numbering.xpath(f"w:num[@w:numId={number}]//w:startOverride/@w:val")
            marks.append((paragraph.text, *paragraph._p.xpath(".//w:ilvl/@w:val"), number, *start))
    assert marks == [
        ("a", "0", "2", "3"),
        ("b", "1", "1"),
        ("c", "2", "3", "1"),
        ("d", "0", "2", "3"),
        ("e", "0", "4", "9"),
        ("f", "0", "5", "1"),
        ("g", "0", "5", "1"),
    ]


def test_a_table_repeats_its_header_and_aligns_figures():
    (table,) = opened("|Item|Sum|Mid|Day|\n|-|-|:-:|-|\n|Q1|$1,200.50|1|2026-01-31|\n|Q2|n/a|2||").tables
    assert [cell.text for cell in table.rows[1].cells] == ["Q1", "$1,200.50", "1", "2026-01-31"]
    sides = [cell.paragraphs[0].alignment.name for cell in table.rows[1].cells]
    assert sides == ["LEFT", "RIGHT", "CENTER", "LEFT"]
    assert [bool(row._tr.xpath(".//w:tblHeader")) for row in table.rows] == [True, False, False]


def test_a_table_too_wide_for_the_page_goes_on_below_with_its_first_column():
    names = [f"c{number}" for number in range(70)]
    document = opened(f"|Key|{'|'.join(names)}|\n{'|-' * 71}|\n|k|{'1,234.00|' * 70}")
    heads = [[cell.text for cell in table.rows[0].cells] for table in document.tables]
    assert {head[0] for head in heads} == {"Key"}
    assert [name for head in heads for name in head[1:]] == names
    assert max(sum(column.width.twips for column in table.columns) for table in document.tables) <= 9026


def test_only_links_to_the_web_and_to_headings_can_be_followed():
    text = "[a](https://a.example/?x=1&y=2) [b](#next-steps) [c](//host/share) [d](smb://x)\n\n## Next steps"
    first, heading = opened(text).paragraphs
    (bookmark,) = heading._p.xpath("w:bookmarkStart/@w:name")
    assert [(link.address, link.fragment) for link in first.hyperlinks] == [
        ("https://a.example/?x=1&y=2", ""),
        ("", bookmark),
    ]
    assert first.text == "a b c (//host/share) d (smb://x)"


def test_cited_notes_become_footnotes_and_others_stay_in_place():
    document = opened("B[^b] A[^a] B[^b]\n\n[^a]: First[^c]\n[^b]: Second\n[^c]: Third")
    assert document.element.xpath("//w:footnoteReference/@w:id") == ["1", "2"]
    assert document.element.xpath("//w:fldSimple//w:t/text()") == ["1"]
    assert ["".join(note.itertext()) for note in part(document, "footnotes")[2:]] == [" Second", " First[3]"]
    assert document.paragraphs[-1].text == "[3] Third"


def test_formulas_become_equations_or_stay_as_their_source():
    document = opened(r"$$\frac{a}{b^2} \text{ R\&D cost}$$" + "\n\n" + r"$\foo{x}$ and $\def\a{\a\a}\a$")
    assert document.element.xpath("//m:oMathPara//m:f/m:den//m:sup//m:t/text()") == ["2"]
    assert "".join(document.element.xpath("//m:t/text()")).replace("\xa0", " ") == "ab2 R&D cost"
    assert document.paragraphs[1].text == r"\foo{x} and \def\a{\a\a}\a"


def test_a_displayed_formula_has_a_line_of_its_own():
    assert opened("So:\n$$a=b$$\nwhere $a$ is small").paragraphs[0].text == "So:\n\nwhere  is small"


def test_text_from_the_right_keeps_its_direction():
    document = opened("שלום Acme Inc, מה נשמע?\n\nThe word שלום is short.\n\n|שם|סכום|\n|-|-|\n|א|-5|")
    directions = [[(run.text, bool(run.font.rtl)) for run in each.runs] for each in document.paragraphs[:2]]
    assert directions == [
        [("שלום ", True), ("Acme Inc", False), (", מה נשמע?", True)],
        [("The word ", False), ("שלום", True), (" is short.", False)],
    ]
    assert [bool(each._p.xpath(".//w:bidi")) for each in document.paragraphs[:2]] == [True, False]
    assert document.tables[0].table_direction
    assert document.tables[0].cell(1, 1).paragraphs[0].alignment == WD_ALIGN_PARAGRAPH.RIGHT


def test_pictures_fit_the_page_and_are_stored_once(tmp_path):
    sizes = {"wide": (1200, 300), "tall": (100, 1500), "small": (96, 48)}
    files = {name: picture(tmp_path / name, size) for name, size in sizes.items()}
    document = opened('![A "wide" one](wide.png)\n\n![](tall.png) ![](small.png) ![](small.png)', **files)
    inches = [(round(shape.width.inches, 1), round(shape.height.inches, 1)) for shape in document.inline_shapes]
    assert inches == [(6.3, 1.6), (0.6, 8.7), (1, 0.5), (1, 0.5)]
    assert document.element.xpath("//wp:docPr/@descr")[0] == 'A "wide" one'
    assert len(document.part.package.image_parts) == 3


def test_a_photo_is_upright_and_loses_the_cameras_notes(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "Taken at home"})
    document = opened("![](photo.png)", photo=picture(tmp_path / "photo", (96, 48), "JPEG", exif=exif))
    (image,) = document.part.package.image_parts
    assert (document.inline_shapes[0].height.inches, b"at home" in image.blob) == (1, False)


def test_what_cannot_be_carried_is_marked_in_its_place(tmp_path):
    local = picture(tmp_path / "local.png", (9, 9))
    (tmp_path / "broken").write_bytes(local.read_bytes()[:45])
    text = f"![Own]({local})\n\n![Far](https://a.example/x.png)\n\n![](broken.png)\n\n![](gone.png)\n\n```mermaid\nA-->B\n```"
    document = opened(text, broken=tmp_path / "broken", gone=tmp_path / "gone")
    assert [paragraph.text for paragraph in document.paragraphs] == [
        f"[Picture left out: Own, {local}]",
        "[Picture left out: Far]",
        "[Picture left out: broken.png]",
        "[Picture left out: gone.png]",
        "[Diagram left out. Its source follows.]",
        "A-->B",
    ]
    assert not document.inline_shapes


@pytest.mark.parametrize(
    ("markdown", "last"),
    [
        ("", ""),
        ("# a\x01\x0b\ud800\uffff&#1;", "a" + "\ufffd" * 5),
        ("-\n- ```\n  x\n  ```", "x"),
        (">" * 80 + " deep", ">" * 80 + " deep"),
        ("Some **bold** and `code`.\n\n" * 7000 + "# End", "End"),
    ],
    ids=["empty", "forbidden", "bare items", "deep quotes", "longer than the chat formats"],
)
def test_odd_text_gives_a_file_that_opens(markdown, last):
    assert opened(markdown).paragraphs[-1].text == last
