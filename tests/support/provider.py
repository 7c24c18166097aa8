"""The `provider` fixture: a scripted OpenAI-compatible server on loopback, in its own thread.

It serves Chat Completions, Responses, Messages and the model list at `provider.url`, to tests and subprocesses.

    provider.script(calls("calculator", expression="1+1"), says("It is 2."))     # in order
    provider.on("You are Ana", says("Hi"), fails(500))    # requests whose system message holds this text
    provider.on("progress_ledger", ledger(next="Ben"), ledger(done=True))        # or with this reply schema
    provider.always(says("Thanks!"))                      # once the script is spent; `on=` narrows it
    provider.always(lambda request: says(request.last))   # any step may be a function, or plain text

Keyed steps come before those in order. Unscripted, a turn gets `DEFAULT_TEXT`, a coordinator picks one member and
then finishes, an opening delegates, a ledger is satisfied, and any other schema gets a value that fits it.
`replies.py` has every kind of step.

    gate = Gate()
    provider.script(says("Half and half").held(gate, after="Half"))
    gate.reached.wait(5); ...; gate.release()

`provider.requests` lists what arrived (`received.py`): `.system`, `.messages`, `.last`, `.text`, `.tools`, `.schema`,
`.key`, `.body`, and the event `.closed`, set when the client hangs up. `provider.wait_for(2)` returns the second
request once it is there. Both kinds of wait block, so an async test passes them to `asyncio.to_thread`.

Its embeddings know only the `TOPICS`. `provider.embedded` has the texts; `provider.embedding_faults` are played first.

`provider.lookups` has the path of every other request, such as one for the model list. Those wait at
`provider.lookup_gate`, if it is set.

Messages out of shape get a 400 unless `provider.strict` is false. Setting `provider.key` makes any other key a 401.
`provider.dialect = Gemini()` plays one of `dialects.py`, and the `start_provider` fixture starts further servers.
"""

import asyncio
import json
import threading
from contextlib import ExitStack

import pytest
from aiohttp import web

from .messages_api import MessagesWire
from .received import Received
from .replies import (
    Gate,
    branches,
    breaks_off,
    calls,
    errors_after,
    fails,
    finishes,
    hands_off,
    hangs,
    hangs_up,
    ledger,
    opening,
    picks,
    says,
    says_json,
    sends,
)
from .script import DEFAULT_TEXT, Script
from .wire import ChatWire, ResponsesWire, words

__all__ = [
    "DEFAULT_TEXT",
    "Gate",
    "Provider",
    "branches",
    "breaks_off",
    "calls",
    "errors_after",
    "fails",
    "finishes",
    "hands_off",
    "hangs",
    "hangs_up",
    "ledger",
    "opening",
    "picks",
    "says",
    "says_json",
    "sends",
]

TOPICS = (("money back", "reimbursed"), ("vacation", "annual leave"))


class Provider:
    def __init__(self, dialect=None):
        self.dialect = dialect or ChatWire()
        self.models = ["test-model", "test-model-large"]
        self.page_size = None
        self.key = None
        self.strict = True
        self.requests = []
        self.lookups = []
        self.embedded, self.embedding_faults = [], []
        self.lookup_gate = None
        self._script = Script()
        self._arrival = threading.Condition()

    def script(self, *steps):
        self._script.in_order.extend(steps)

    def on(self, key, *steps):
        self._script.keyed[key].extend(steps)

    def always(self, step, on=""):
        self._script.standing[on] = step

    def wait_for(self, count=1, timeout=20):
        with self._arrival:
            arrived = self._arrival.wait_for(lambda: len(self.requests) >= count, timeout)
        assert arrived, f"Only {len(self.requests)} of {count} requests arrived."
        return self.requests[count - 1]

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="provider", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**30)
        app.router.add_post("/{prefix:.*}/{call:chat/completions|responses|messages}", self._answer)
        app.router.add_post("/{prefix:.*}/embeddings", self._embed)
        app.router.add_route("*", "/{path:.*}", self._look_up)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.origin}/v1"

    async def _look_up(self, http):
        self.lookups.append(http.path)
        await _pass(self.lookup_gate)
        if refusal := self._wrong_key(_received(http, {})):
            return self._error(refusal)
        answer = self.dialect.own_api(http.path, await http.json() if http.can_read_body else {}, self.models)
        if answer is None and http.path.endswith("/models") and not http.path.startswith("/api/v0/"):
            answer = self._model_list(http.query.get("after_id"))
        return web.Response(status=404, text="404 page not found") if answer is None else web.json_response(answer)

    async def _embed(self, http):
        if fault := self._wrong_key(_received(http, {})) or (self.embedding_faults and self.embedding_faults.pop(0)):
            return self._error(fault)
        texts = (await http.json())["input"]
        self.embedded += texts
        rows = [[float(any(word in text for word in topic)) for topic in TOPICS] for text in texts]
        data = [{"index": index, "embedding": [*row, float(not any(row))]} for index, row in enumerate(rows)]
        return web.json_response({"data": data[::-1]})

    def _model_list(self, after):
        rest = self.models[self.models.index(after) + 1 :] if after else self.models
        page = rest[: self.page_size]
        paging = {"has_more": page != rest, "last_id": page[-1]} if self.page_size else {}
        return {"object": "list", "data": [self.dialect.listed(name) for name in page], **paging}

    async def _answer(self, http):
        request = _received(http, await http.json())
        step = self._objection(request) or self._script.answer(request)
        with self._arrival:
            self.requests.append(request)
            self._arrival.notify_all()
        try:
            return await self._play(step, request, http)
        except asyncio.CancelledError, ConnectionError:
            request.closed.set()
            raise asyncio.CancelledError from None

    def _wrong_key(self, request):
        if self.key and request.key != self.key:
            return fails(401, f"Incorrect API key provided: {request.key}", code="invalid_api_key")
        return None

    def _objection(self, request):
        if self.strict and (fault := request.shape_fault()):
            return fails(400, fault)
        if request.is_messages and (refusal := MessagesWire().objection(request)):
            return refusal
        return self._wrong_key(request) or self.dialect.objection(request)

    def _error(self, step):
        return web.json_response(self.dialect.error_body(step.error), status=step.status, headers=step.headers)

    async def _play(self, step, request, http):
        if not step.held_after:
            await _pass(step.gate)
        if not step.status:
            http.transport.close()
            return web.Response()
        if step.raw is not None:
            return web.Response(body=step.raw.encode(), status=step.status, headers=step.headers)
        if step.status != 200:
            return self._error(step)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        wire = MessagesWire() if request.is_messages else ResponsesWire() if request.is_responses else self.dialect
        async for event in _events(step, request, wire):
            line = event if isinstance(event, str) else f"data: {json.dumps(event)}"
            await response.write(f"{line}\n\n".encode())
        if step.ending == "reset":
            http.transport.close()
        return response


def _received(http, body):
    return Received(http.path, dict(http.query), {name.lower(): value for name, value in http.headers.items()}, body)


async def _pass(gate):
    if gate:
        gate.arrive()
        while not gate.released.is_set():
            await asyncio.sleep(0.005)


async def _events(step, request, wire):
    for event in wire.start(step):
        yield event
    if step.held_after:
        yield wire.text(step.held_after)
        await _pass(step.gate)
    for piece in step.pieces or words(step.text.removeprefix(step.held_after)):
        await asyncio.sleep(step.pace)
        yield wire.text(piece)
    match step.ending:
        case "complete":
            for event in wire.end(step, request):
                yield event
        case "error":
            yield wire.error_event(step.error)
        case "hang":
            await asyncio.Event().wait()


@pytest.fixture
def start_provider():
    with ExitStack() as running:
        yield lambda dialect=None: running.enter_context(Provider(dialect))


@pytest.fixture
def provider(start_provider):
    return start_provider()
