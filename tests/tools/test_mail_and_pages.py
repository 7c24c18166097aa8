from email.message import EmailMessage

import pytest
from PIL import Image

from .documents import extracted, lines_in, sample, saved, text_in

PAGE = """<html><head><meta charset="{charset}"><style>p {{ color: red }}</style></head><body>
<table role="presentation"><tr><td><h1>Lease in Łódź</h1>
<p>Residents: 83,190,556<sup>2</sup> and H<sub>2</sub>O at 2*3*4.</p>
<p><input type="checkbox" checked> Pets <select><option>First<option selected>Second</select></p>
<table><tr><th>Region<th>Town<th>Sum<tr><td rowspan="2">North<td>Oslo<td>10<tr><td>Bergen<td>20
<tr><td>South<td><table><tr><td>Rome<td>30<tr><td>Bari<td>40</table><td>99</table>
<p><img src="cid:plan" alt="Floor plan" width="600" height="300"></p></td></tr></table></body></html>"""
READ = """# Lease in Łódź
Residents: 83,190,556^2^ and H₂O at 2*3*4.
☒ Pets Second
| Region | Town | Sum |
| --- | --- | --- |
| North | Oslo | 10 |
|  | Bergen | 20 |
| South | [Table in row 4, column 2] | 99 |
[Table in row 4, column 2]
| Rome | 30 |
| --- | --- |
| Bari | 40 |
[Picture left out: Floor plan]""".splitlines()
HEADERS = {"From": "Sales <sales@example.com>", "To": "Accounts <accounts@example.com>", "Subject": "Invoice for Łódź"}
HEADING = [f"{name}: {value}" for name, value in HEADERS.items()]
PICTURE = saved(Image.new("RGB", (8, 8)).save, "png")


def message(text="The total is 750 zł.", **options):
    mail = EmailMessage()
    for name, value in HEADERS.items():
        mail[name] = value
    mail.set_content(text, **options)
    return mail


def page_in_one_file():
    page = EmailMessage()
    page.add_related(PAGE.format(charset="utf-8"), subtype="html", headers=["Content-Location: https://example.com/"])
    page.add_related(PICTURE, "image", "png", headers=["Content-Location: https://example.com/plan.png"])
    page["MIME-Version"] = "1.0"
    return page.as_bytes()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("page.html", PAGE.format(charset="utf-8").encode()),
        ("page.htm", PAGE.format(charset="iso-8859-2").encode("iso-8859-2")),
        ("export.xls", PAGE.format(charset="utf-16").encode("utf-16")),
        ("page.mhtml", page_in_one_file()),
        ("export.doc", page_in_one_file()),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_page_reads_alike_however_it_was_saved(name, data):
    assert [line if "|" in line else " ".join(line.split()) for line in lines_in(name, data)] == READ
    assert extracted(name, data).omissions.left_out == "Left out: 1 picture."


def test_html_under_the_name_of_code_stays_code():
    assert text_in("page.txt", b"<html><b>Hi</b></html>") == "<html><b>Hi</b></html>"


def test_an_email_in_html_reads_as_the_page_does():
    mail = message("See the HTML.")
    mail.add_alternative(PAGE.format(charset="utf-8"), subtype="html")
    mail.get_payload()[1].add_related(PICTURE, "image", "png", cid="<plan>")
    assert lines_in("a.eml", mail.as_bytes()) == HEADING + lines_in("a.html", PAGE.format(charset="utf-8").encode())


@pytest.mark.parametrize(
    ("charset", "encoding"), [("utf-8", "base64"), ("cp1250", "quoted-printable"), ("utf-8", "8bit")]
)
def test_an_email_reads_alike_in_any_encoding_and_as_outlook_saves_it(charset, encoding):
    mail = message(charset=charset, cte=encoding)
    mail.add_attachment(b"Desk,750", "text", "csv", filename="items.csv")
    expected = [*HEADING, "The total is 750 zł.", "[Attached file “items.csv”]", "Desk,750"]
    assert lines_in("a.eml", mail.as_bytes()) == expected
    assert [line.replace('"', "") for line in lines_in("invoice.msg")] == expected


def test_attachments_are_read_or_named_as_left_out():
    mail = message("Forwarded.")
    mail.add_attachment(message("Inner words."))
    mail.add_attachment(sample("lease.docx"), "application", "octet-stream", filename="lease.docx")
    mail.add_attachment(sample("locked.xlsx"), "application", "octet-stream", filename="pay.xlsx")
    mail.add_attachment(PICTURE, "image", "png", filename="scan.png")
    found = extracted("a.eml", mail.as_bytes())
    assert all(words in found.text for words in ("Inner words.", "The rent is 750", "“pay.xlsx” It is encrypted."))
    assert found.omissions.left_out == "Left out: 2 attached files (“pay.xlsx”, “scan.png”), 1 picture."


def test_a_bounce_keeps_its_report():
    bounce = (
        b"Subject: Undelivered\nContent-Type: multipart/report; boundary=x\n\n"
        b"--x\nContent-Type: message/delivery-status\n\nStatus: 5.1.1\n\n--x--\n"
    )
    assert lines_in("a.eml", bounce) == ["Subject: Undelivered", "Status: 5.1.1"]


def test_a_mailbox_gives_every_message():
    box = b"".join(b"From sales@example.com Fri Mar  1 09:30:00 2024\n" + message(text).as_bytes() for text in "AB")
    assert lines_in("inbox.mbox", box) == [*HEADING, "A", *HEADING, "B"]


def test_a_header_in_a_code_page_and_a_wrong_boundary_are_read():
    mail = message()
    mail.add_attachment(b"Desk,750", "text", "csv", filename="items.csv")
    subject = "Subject: Счёт за аренду помещения в марте"
    data = subject.encode("cp1251") + b"\n" + mail.as_bytes().replace(b'boundary="', b'boundary="other')
    assert lines_in("a.eml", data)[2:] == [subject, "The total is 750 zł.", "[Attached file “items.csv”]", "Desk,750"]


def test_letters_that_do_not_fit_the_declared_code_page_are_told():
    data = b"Content-Type: text/plain; charset=utf-8\n\nThe total is \xa3750."
    assert "could not be read as utf-8" in extracted("a.eml", data).omissions.remark


def test_bold_text_that_was_cut_inside_a_figure_is_joined():
    assert text_in("a.html", b"<p><b>1</b><b>2</b><b>50</b> due</p>") == "**1250** due"


@pytest.mark.parametrize(
    ("page", "lines"),
    [
        ("<style>.a,.b{vertical-align:super}</style>556<span class='b c'>2</span>", ["556^2^"]),
        ("5<span style='display:none'>9</span>0 <font face=Symbol>m</font>m", ["5[Hidden: 9]0 μm"]),
        ("<p style='text-decoration:line-through'>900</p><button>1</button><button>2</button>", ["~~900~~", "1 2"]),
        ("<ol type=a start=3><li>Rent<li value=9><p>Term</ol>", ["c. Rent", "i. Term"]),
        ("<table><tr><td>1<td>2<tr><form><td>3<td>4</form></table>", ["| 1 | 2 |", "| --- | --- |", "| 3 | 4 |"]),
    ],
)
def test_a_pages_styles_and_numbering_change_no_figure(page, lines):
    assert lines_in("a.html", page.encode()) == lines


def test_outlook_reads_an_attached_message_and_survives_a_stray_byte():
    own = ["Subject: Fwd: opłata", "See \ufffd below.", "[Attached message]"]
    assert lines_in("forwarded.msg") == own + lines_in("invoice.msg")
