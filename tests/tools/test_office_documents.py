"""The lease and the deck were each written once, and saved in the other formats by LibreOffice."""

import io
import re
import zipfile

import pytest

from orchestration.adapters.documents.reading import Unreadable

from .documents import edited, extracted, lines_in, sample, text_in

LEASE = r"""[In the header of the pages]
Draft 3
# Lease in Łódź
Residents: 83,190,556^2^ and H₂O at 2*3*4.
The rent is 750[^1] a month.
The deposit is ~~900~~ 600. [Hidden: Unseen words.]
Notice is three months. [Comment by Editor: Is this needed?]
☒ Pets ☐ Smoking
☒ Garage ☐ Cellar
Floor: Second
Keys ☑ within 5 μm, rooms 10-12.
Share: $\frac{a}{b^{2}}$
See the box.
Boxed words
1. Sign
2. Pay
* Quiet hours
| Region | Town | Sum |
| --- | --- | --- |
| North | Oslo | 10 |
|  | Bergen | 20 |
| South | [Table in row 4, column 2] | 99 |
[Table in row 4, column 2]
| Rome | 30 |
| --- | --- |
| Bari | 40 |
The plan:
[Picture left out]
[^1]: Before tax.
[In the footer of the pages]
Lease 2024-117""".splitlines()

DECK = """[Slide 1]
## Sales in Łódź
* Up 7.5%
* Units: 556^2^
[Speaker notes]
Mention the recall.
[Slide 2]
| Region | Town | Sum |
| --- | --- | --- |
| North | Oslo | 10 |
|  | Bergen | 20 |
Grouped words
More words
[Slide 3]
[Picture left out]
[Slide 4 (hidden)]
## Spare
[Chart, as figures. Sold: Spring = 11; Autumn = 22.5]""".splitlines()


def word(body):
    def with_body(xml):
        return re.sub("<w:body>.*</w:body>", lambda _: f"<w:body>{body}</w:body>", xml, flags=re.DOTALL)

    return lines_in("a.docx", edited(sample("policy.docx"), "word/document.xml", with_body))


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def cell(text):
    return f"<w:tc><w:p>{run(text)}</w:p></w:tc>"


@pytest.mark.parametrize("name", ["lease.docx", "lease.odt"])
def test_a_document_keeps_its_ticks_equations_inner_tables_notes_and_changes(name):
    assert [line.replace("‑", "-") for line in lines_in(name)] == LEASE
    assert extracted(name).omissions.left_out == "Left out: 1 picture."


@pytest.mark.parametrize(
    ("name", "not_read", "left_out"),
    [
        # LibreOffice's RTF holds neither these ticks nor the text box.
        ("lease.rtf", ["☒ Pets ☐ Smoking", "Boxed words"], "2 form fields, 1 picture"),
        ("lease.doc", ["☒ Pets ☐ Smoking", "Floor: Second", LEASE[11]], "1 embedded object, 3 form fields"),
    ],
)
def test_an_older_format_reads_alike_but_for_what_it_says_was_left_out(name, not_read, left_out):
    lines = lines_in(name)
    assert [line for line in LEASE if line not in lines] == not_read
    assert left_out in extracted(name).omissions.left_out


@pytest.mark.parametrize("name", ["lease.docx", "lease.odt", "lease.rtf", "lease.doc", "deck.pptx", "stock.ods"])
def test_a_wrong_extension_changes_nothing(name):
    assert text_in("report.pdf", sample(name)) == text_in(name)


def test_word_keeps_headings_lists_and_tables():
    text = text_in("policy.docx")
    assert text.startswith("# Travel policy\n\n* Book trains early.")
    assert text.endswith("| City | Limit |\n| --- | --- |\n| Zürich | €180 |")


def test_word_keeps_clause_numbers():
    lines = [line.strip() for line in lines_in("contract.docx")]
    labels = ["# 1. Fees", "1.1 The fee is 200", "An aside.", "1.2 Pay", "(a) ", "(b) ", "(i) ", "# 2. Limits", "2.1 "]
    assert [line[: len(label)] for line, label in zip(lines[2:], labels, strict=False)] == labels
    assert lines[13:16] == [r"| North | Oslo | A\|B |", "|  | Bergen | C |", "9. Annex"]


def test_words_rows_keep_their_columns_when_deleted_indented_or_inside_a_control():
    rows = [
        f"<w:tr>{cell('Item')}{cell('Sum')}</w:tr>",
        f"<w:tr><w:trPr><w:del/></w:trPr>{cell('Lamp')}{cell('5')}</w:tr>",
        f"<w:sdt><w:sdtContent><w:tr>{cell('Desk')}{cell('7')}</w:tr></w:sdtContent></w:sdt>",
        f'<w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>{cell("9")}</w:tr>',
    ]
    assert word(f"<w:tbl>{''.join(rows)}</w:tbl>") == ["| Item | Sum |", "| --- | --- |", "| Desk | 7 |", "|  | 9 |"]


def test_a_deleted_paragraph_mark_joins_two_paragraphs():
    first = f"<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run('Pay in ')}</w:p>"
    assert word(f"{first}<w:p><w:fldSimple>{run('30')}</w:fldSimple>{run(' days')}</w:p>") == ["Pay in 30 days"]


def test_text_that_the_converter_drops_is_still_given():
    body = f"<w:p>{run('Known')}</w:p><w:novelty><w:p>{run('Fee: 40')}</w:p></w:novelty>"
    assert word(body) == ["Known", "[Elsewhere in the file]", "Fee: 40"]


def test_a_word_file_that_only_wraps_a_web_page():
    link = '<Relationship Id="page" Type="aFChunk" Target="page.html"/></Relationships>'
    data = edited(
        sample("policy.docx"), "word/_rels/document.xml.rels", lambda xml: xml.replace("</Relationships>", link)
    )
    file = io.BytesIO(
        edited(data, "word/document.xml", lambda xml: xml.replace("<w:body>", '<w:body><w:altChunk r:id="page"/>'))
    )
    with zipfile.ZipFile(file, "a") as package:
        package.writestr("word/page.html", "<h1>Offer</h1><p>750 a month</p>")
    assert lines_in("a.docx", file.getvalue())[:2] == ["# Offer", "750 a month"]


def test_rtf_as_word_writes_it():
    source = (
        rb"{\rtf1\ansi\ansicpg1250{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}}\'a3\'f3d\'9f 5 {\f1 m}m "
        rb"10\super 3\nosupersub  {\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}} paid"
        rb"{\shp{\*\shpinst{\shptxt Boxed\par}}{\shprslt Boxed}}{\pict\bin3 }}}}\par End}"
    )
    assert lines_in("a.rtf", source) == ["Łódź 5 μm 10^3^ ☒ paid", "Boxed", "[Picture left out]", "End"]


@pytest.mark.parametrize("name", ["deck.pptx", "deck.odp"])
def test_slides_keep_their_numbers_notes_tables_and_the_figures_of_charts(name):
    assert [line.replace(" “Sold”", "") for line in lines_in(name)] == DECK
    assert extracted(name).omissions.left_out == "Left out: 1 picture."


def test_an_equation_on_a_slide_is_read():
    equation = (
        '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
        ' xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main"><mc:Choice Requires="a14"><a14:m>'
        '<m:oMath xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"><m:f><m:num><m:r><m:t>1</m:t>'
        "</m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath></a14:m></mc:Choice></mc:AlternateContent>"
    )
    deck = edited(
        sample("deck.pptx"),
        "ppt/slides/slide1.xml",
        lambda xml: xml.replace("7.5%</a:t></a:r>", f"</a:t></a:r>{equation}"),
    )
    assert r"* Up $\frac{1}{2}$" in lines_in("deck.pptx", deck)


def test_old_slides_keep_their_words_and_figures():
    def words(lines):
        return re.findall(r"[\w.%^]+", " ".join(line for line in lines if "left out" not in line))

    assert words(lines_in("deck.ppt")) == words(DECK[:-1])
    assert "1 embedded object" in extracted("deck.ppt").omissions.left_out


def test_a_document_of_pictures_alone_is_refused():
    picture = '<w:p><w:r><w:pict><v:imagedata xmlns:v="urn:schemas-microsoft-com:vml"/></w:pict></w:r></w:p>'
    with pytest.raises(Unreadable, match="may be scanned"):
        word(picture)


def test_rtf_keeps_the_numbers_that_it_prints():
    source = (
        rb"{\rtf1{\*\listtable{\list{\listlevel\levelnfc0\levelstartat1{\leveltext\'02\'00.;}{\levelnumbers\'01;}}"
        rb"\listid1}}{\*\listoverridetable{\listoverride\listid1\ls1}}"
        rb"{\listtext 7.\tab}\pard\ls1\b Rent\b0\par{\listtext 9.\tab}\pard\ls1 Term\par}"
    )
    assert lines_in("a.rtf", source) == ["7. **Rent**", "9. Term"]


def test_open_document_adds_no_number_to_an_indent_and_keeps_a_table_in_a_shape():
    cells = "".join(f"<loext:table-cell><text:p>{text}</text:p></loext:table-cell>" for text in ("Desk", "750"))
    more = (
        "<text:list><text:list-item><text:list><text:list-item><text:p>Deep</text:p></text:list-item></text:list>"
        "</text:list-item></text:list><text:p><draw:custom-shape><loext:table>"
        f"<loext:table-row>{cells}</loext:table-row></loext:table></draw:custom-shape></text:p></office:text>"
    )
    data = edited(sample("lease.odt"), "content.xml", lambda xml: xml.replace("</office:text>", more))
    assert {"  * Deep", "| Desk | 750 |"} <= set(lines_in("a.odt", data))


def test_a_slides_comment_is_read_or_told():
    assert lines_in("comment.pptx") == ["[Slide 1]", "Sales", "[Comment by Finance: Should be 750]"]
    assert extracted("comment.ppt").omissions.left_out == "Left out: 1 comment."


def test_a_mark_that_was_moved_up_does_not_join_its_number():
    raised = '<w:r><w:rPr><w:position w:val="6"/></w:rPr><w:t>2</w:t></w:r>'
    assert word(f"<w:p><w:r><w:t>556</w:t></w:r>{raised}</w:p>") == ["556^2^"]
    assert text_in("a.rtf", rb"{\rtf1 556\up6 2\up0 , 7}") == "556^2^, 7"


def test_a_link_in_several_pieces_reads_as_one():
    pieces = "".join(rf'{{\field{{\*\fldinst HYPERLINK "https://example.com/"}}{{\fldrslt {each}}}}}' for each in "75")
    assert text_in("a.rtf", rf"{{\rtf1 {pieces}}}".encode()) == "[75](https://example.com/)"
