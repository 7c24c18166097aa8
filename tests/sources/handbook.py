"""A knowledge base on a real site, with a PDF whose second page holds the answer."""

from tests.support.services import wait_until
from tests.tools.documents import saved
from tests.tools.test_pdfs import page_with

REFUND = "A fee of $25 is kept from each refund."


def pdf(*pages):
    writer = page_with(f"72 400 Td ({pages[0]}) Tj")
    for text in pages[1:]:
        writer.add_page(page_with(f"72 400 Td ({text}) Tj").pages[0])
    return saved(writer.write)


def add(api, base, files):
    address = f"/knowledge-bases/{base['id']}"
    api.post(f"{address}/documents", files=[("files", each) for each in files.items()]).raise_for_status()
    wait_until(lambda: not api.get(address).json()["unread"], "the documents to be read")


def handbook(site, owner, more=(), **fields):
    api = owner.api
    base = api.post("/knowledge-bases", json={"name": "Handbook", **fields}).json()
    add(api, base, {"terms.pdf": pdf("Welcome aboard.", REFUND), **dict(more)})
    return base
