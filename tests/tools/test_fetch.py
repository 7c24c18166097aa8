"""Connections go only to servers started here. Other addresses are checked through `may_connect` alone."""

import gzip
import socket
from functools import partial
from pathlib import Path

import pytest

from orchestration.adapters.public_http import may_connect, public_session
from orchestration.adapters.tools.fetch import FETCH_PAGE, MAX_PAGE_BYTES, fetch_page
from orchestration.engine.errors import ToolError

from .servers import Website

ARTICLE = f"""<html><head><title>Tides</title><script>track()</script></head><body>
<nav><a href="/">Home</a> <a href="/shop">Shop</a></nav>
<article><h1>Why tides turn</h1><p>{"The moon pulls on the sea, which rises towards it. " * 8}</p>
<p>Read on at the <a href="/cafe">café by the harbour</a>, where the tables are printed every week.</p></article>
<footer>Cookie settings</footer></body></html>"""


async def fetch(url, allowed=("127.0.0.1/32",), **arguments):
    result = await FETCH_PAGE.tool(partial(fetch_page, 1, allowed)).run({"url": url, **arguments})
    [page] = result.sources
    return "\n\n".join(filter(None, [page.url, page.title, result.text, page.text]))


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "127.8.8.8",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.169.254",
        "100.64.0.1",
        "192.0.0.192",
        "198.18.0.1",
        "168.63.129.16",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1%eth0",
        "fd00::1",
        "fec0::1",
        "ff0e::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::a00:1",
        "64:ff9b:1::1",
        "2002:a00:1::",
        "2001::1",
    ],
)
def test_addresses_that_are_not_public(address):
    assert not may_connect(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_addresses_that_are_public(address):
    assert may_connect(address)


def test_an_operator_can_allow_one_network():
    assert may_connect("10.1.2.3", ["10.1.0.0/16"])
    assert not may_connect("10.2.2.3", ["10.1.0.0/16"])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
async def test_a_private_address_is_refused_before_anything_is_sent(website, host):
    with pytest.raises(ToolError, match="private, loopback or link-local"):
        await fetch(website.put("/", ARTICLE).replace("127.0.0.1", host), allowed=())
    assert website.visits == []


async def test_a_redirect_to_a_private_address_is_refused(website):
    with Website("127.0.0.2") as inner:
        with pytest.raises(ToolError, match=r"127\.0\.0\.2 is a private"):
            await fetch(website.put("/", status=302, Location=inner.put("/", "Payroll")))
        assert (len(website.visits), inner.visits) == (1, [])


async def test_a_page_is_read_after_its_redirect_without_menus_or_scripts(website):
    address = website.put("/tides", ARTICLE.encode("cp1252"), "text/html; charset=windows-1252")
    text = await fetch(website.put("/old", status=301, Location="/tides"))
    assert text.startswith(f"{address}\n\nTides\n\n{website.url}/old led to this page.")
    assert f"[café by the harbour]({website.url}/cafe)" in text
    assert not any(clutter in text for clutter in ("Shop", "track()", "Cookie"))


async def test_a_pdf_is_read(website):
    pdf = Path(__file__).with_name("samples").joinpath("gap.pdf").read_bytes()
    text = await fetch(website.put("/paper", pdf, "application/pdf"))
    assert "Hello café" in text and "1 blank page (2)" in text


async def test_a_long_page_comes_in_parts(website):
    address = website.put("/log", "".join(f"line {number:04}\n" for number in range(3000)), "text/plain")
    assert (await fetch(address)).endswith("line 1999\n\n[Characters 0 to 20000 of 29999. Use offset 20000 for more.]")
    assert (await fetch(address, offset=20000)).split("\n\n")[2].startswith("line 2000")


async def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TimeoutError):
        async with public_session(["127.0.0.1/32"], timeout=0.1) as session:
            await session.get(f"http://127.0.0.1:{silent.getsockname()[1]}/")


@pytest.mark.parametrize(("charset", "encoding"), [("utf8mb4", "utf-8"), ("iso-8859-1", "cp1252")])
async def test_a_charset_is_taken_as_browsers_take_it(website, charset, encoding):
    address = website.put("/", "“Café” for €5".encode(encoding), f"text/plain; charset={charset}")
    assert (await fetch(address)).endswith("“Café” for €5")


async def test_size_is_capped_after_decompression(website):
    with pytest.raises(ToolError, match="limit of 10 MB"):
        await fetch(website.put("/", gzip.compress(b" " * (MAX_PAGE_BYTES + 1)), Content_Encoding="gzip"))


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ({"status": 404}, "HTTP 404"),
        ({"status": 302, "Location": "/"}, "in a circle"),
        ({"body": None}, "could not be fetched"),
        ({"body": "<html><body><script>draw()</script></body></html>"}, "may need JavaScript"),
    ],
)
async def test_a_page_that_fails_says_why(website, page, cause):
    with pytest.raises(ToolError, match=cause):
        await fetch(website.put("/", **page))


@pytest.mark.parametrize("spoil", [lambda url: url.replace("http", "ftp"), lambda url: url[7:], lambda url: url + "x"])
async def test_only_web_addresses_are_fetched(website, spoil):
    with pytest.raises(ToolError, match="not a web address"):
        await fetch(spoil(website.url))
