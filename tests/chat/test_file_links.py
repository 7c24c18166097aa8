from datetime import UTC, datetime

import pytest

from orchestration.attachments.links import linked_file
from orchestration.models import Attachment, Run

NAMES = ["sales.csv", "chart.png", "sales.csv", "chart.png", "Q1 café (2).png", "50% #1.md", "chart.png", "sales.csv"]
FILES = [Attachment(pk=pk, name=name, created_at=datetime(2027, 1, pk, tzinfo=UTC)) for pk, name in enumerate(NAMES, 1)]
RUN = Run(created_at=FILES[2].created_at, files=[{"id": pk, "name": NAMES[pk - 1]} for pk in (4, 5, 6)])


@pytest.mark.parametrize(
    ("pk", "targets"),
    [
        (4, ["chart.png", "./Chart.PNG", "sandbox:/mnt/data/chart.png", "attachment:chart.png", "chart.png?v=2"]),
        (4, ["/files/99/chart.png", "file:///tmp/chart.png", "C:%5Cout%5Cchart.png", "attachment://chart.png"]),
        (2, ["/files/2/", "/files/2", "sandbox:/files/2/"]),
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
