import re
from datetime import UTC, datetime

import pytest

from orchestration.models import Attachment, Run
from orchestration.runtime.resources.links import linked_file
from orchestration.web.files.replies import pictures_left_out, reply_html

NAMES = ["sales.csv", "chart.png", "sales.csv", "chart.png", "Q1 café (2).png", "50% #1.md", "chart.png", "sales.csv"]
FILES = [Attachment(pk=pk, name=name, created_at=datetime(2027, 1, pk, tzinfo=UTC)) for pk, name in enumerate(NAMES, 1)]
RUN = Run(created_at=FILES[2].created_at, files=[{"id": pk, "name": NAMES[pk - 1]} for pk in (4, 5, 6)])


@pytest.mark.parametrize(
    ("pk", "targets"),
    [
        (4, ["chart.png", "./Chart.PNG", "sandbox:/mnt/data/chart.png", "attachment:chart.png", "chart.png?v=2"]),
        (4, ["/files/99/chart.png", "file:///tmp/chart.png", "C:%5Cout%5Cchart.png", "attachment://chart.png"]),
        (4, ["/files/2/", "/files/2", "sandbox:/files/2/", "/files/4/"]),
        (1, ["/files/1/"]),
        (7, ["/files/7/"]),
        (3, ["sales.csv"]),
        (5, ["Q1 café (2).png", "Q1%20cafe%CC%81%20(2).png"]),
        (6, ["50% #1.md", "50%25%20%231.md"]),
        (None, ["other.png", "/files/99/", "https://far.example/chart.png", "//far.example/chart.png", ""]),
    ],
)
def test_a_target_leads_to_the_version_that_the_run_wrote_or_found(pk, targets):
    assert {target: getattr(linked_file(target, RUN, FILES), "pk", None) for target in targets} == dict.fromkeys(
        targets, pk
    )


def test_outside_a_run_a_target_leads_to_the_current_version():
    assert [linked_file(target, None, FILES).pk for target in ("chart.png", "/files/2/")] == [7, 7]


def drawn(text):
    return re.sub(r' (rel|target|dir)="[^"]*"|</?p[^>]*>|\n', "", reply_html(text, RUN, FILES))


def shown(pk, label):
    return f'<a href="/files/{pk}/" data-file="{pk}"><img src="/files/{pk}/" alt="{label}"></a>'


MISSING = ' <span class="missing">(this file does not exist)</span>'


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("![Sales](sandbox:/mnt/data/chart.png)", shown(4, "Sales")),
        ("![](file:///tmp/chart.png)", shown(4, "chart.png")),
        ('![Q1](./Q1 café (2).png "Title")', shown(5, "Q1")),
        ("[**Q1**](Q1 café (2).png)", '<a href="/files/5/"><strong>Q1</strong></a>'),
        ("![Data](sales.csv)", '<a href="/files/3/">Data</a>'),
        ("[![Sales](chart.png)](sales.csv)", '<a href="/files/3/"><img src="/files/4/" alt="Sales"></a>'),
        ("![Sales][1]\n\n[1]: chart.png", shown(4, "Sales") + '[1] <a href="/files/4/">chart.png</a> '),
        ("![Lost](lost.png)", f"Lost{MISSING}"),
        ("[Lost](/files/99/) [it](lost report.docx)", f"Lost{MISSING} it{MISSING}"),
        ("[Site](www.far.example/a)", '<a href="https://www.far.example/a">Site</a>'),
        ("`![x](chart.png)` f[i](a, b.size)", "<code>![x](chart.png)</code> f[i](a, b.size)"),
    ],
)
def test_a_reply_shows_its_files_and_marks_those_that_do_not_exist(text, html):
    assert drawn(text) == html


def test_a_picture_that_is_only_linked_to_counts_as_left_out():
    assert [file["id"] for file in pictures_left_out("![a](chart.png) [b](/files/5/)", RUN, FILES)] == [5]
