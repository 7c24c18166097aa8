"""An open conversation page without a browser: it loads the page, applies the socket's patches and reconnects."""

import asyncio
import json
from contextlib import suppress

import aiohttp
from django.conf import settings
from lxml import html

from orchestration.runtime import loop

LIVE_PARTS = ("transcript", "panel", "controls")


class Page:
    """The counterpart of static/js/patches.js."""

    def __init__(self, markup):
        self.root = html.document_fromstring(markup)
        self.seq = int(self._find("chat").get("data-seq"))

    def apply(self, frame):
        for patch in frame["patches"]:
            if "draft" in patch:
                for draft in self.root.xpath("//*[@data-draft=$id]", id=patch["draft"]):
                    _write(draft, patch)
            elif "put" in patch:
                self._put(patch)
            elif (gone := self._find(patch["remove"])) is not None:
                gone.drop_tree()
        self.seq = frame["seq"]

    def drawn(self):
        """Its live parts, as a list that is equal for equal pages."""
        return [token for part in LIVE_PARTS for token in _tokens(self._find(part)) if token]

    def text(self):
        return " ".join(self._find("transcript").text_content().split())

    def _find(self, id):
        return self.root.get_element_by_id(id, None)

    def _put(self, patch):
        fresh = html.fragment_fromstring(patch["html"].strip())
        if (old := self._find(patch["put"])) is not None:
            _redraw(old, fresh)
        elif (parent := self._find(patch["in"])) is not None:
            (parent if _slot(parent) is None else _slot(parent)).append(fresh)


def _slot(block):
    return block.find("*[@data-slot]")


def _redraw(old, fresh):
    kept = [(_slot(old), _slot(fresh))]
    for draft in fresh.xpath(".//*[@data-draft]"):
        kept += [(twin, draft) for twin in old.xpath(".//*[@data-draft=$id]", id=draft.get("data-draft"))[:1]]
    for ours, theirs in kept:
        if ours is not None and theirs is not None:
            _replace(theirs, ours)
    _replace(old, fresh)


def _replace(old, new):
    new.tail = old.tail
    old.getparent().replace(old, new)


def _write(draft, patch):
    for child in list(draft):
        if patch.get("restart") or ("tail" in patch and child.get("class") == "tail"):
            draft.remove(child)
    for markup, role in ((patch.get("settled"), "settled"), (patch.get("tail"), "tail")):
        if markup:
            draft.append(html.fragment_fromstring(f'<div class="{role}">{markup}</div>'))
    draft.append(draft.makeelement("span", {"class": "tail"}))
    draft[-1].text = patch["text"]


def _tokens(element):
    yield f"<{element.tag} {sorted(element.attrib.items())}>"
    yield " ".join((element.text or "").split())
    for child in element:
        yield from _tokens(child)
        yield " ".join((child.tail or "").split())
    yield f"</{element.tag}>"


class Viewer:
    def __init__(self, site, conversation_id, url=None):
        self._url, self._pk = url or site.url, conversation_id
        self._headers = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={site.user.session}", "Origin": self._url}
        self.connections = 0
        self.reading = True
        self._page = loop.run(self._load())
        self._watching = loop.submit(self._watch())

    def text(self):
        return self._look(Page.text)

    def drawn(self):
        return self._look(Page.drawn)

    def fresh(self):
        """What a reload would draw."""
        return loop.run(self._load()).drawn()

    def close(self):
        self._watching.cancel()

    def _look(self, how):
        async def between_patches():
            return how(self._page)

        if self._watching.done():
            self._watching.result()
        return loop.run(between_patches())

    async def _load(self):
        async with asyncio.timeout(120), aiohttp.ClientSession(headers=self._headers, raise_for_status=True) as client:
            while True:
                with suppress(aiohttp.ClientError):
                    async with client.get(f"{self._url}/conversations/{self._pk}/") as response:
                        return Page(await response.text())
                await asyncio.sleep(0.25)

    async def _watch(self):
        async with aiohttp.ClientSession(headers=self._headers) as client:
            while True:
                address = f"{self._url}/ws/conversations/{self._pk}/?after={self._page.seq}"
                with suppress(aiohttp.ClientError, ConnectionError):
                    async with client.ws_connect(address, max_msg_size=0) as socket:
                        self.connections += 1
                        await self._read(socket)
                await asyncio.sleep(0.5)

    async def _read(self, socket):
        async for message in socket:
            while not self.reading:
                await asyncio.sleep(0.05)
            frame = json.loads(message.data) if message.type is aiohttp.WSMsgType.TEXT else {}
            if "patches" in frame:
                self._page.apply(frame)
            elif "confirm" in frame:
                await socket.send_json({"type": "confirm", "sent": frame["confirm"]})
            elif "reload" in frame:
                self._page = await self._load()
                return
