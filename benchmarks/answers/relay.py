"""A pass-through on loopback between an entrant and the model, so that all entrants are counted alike."""

import asyncio
import json
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Self

import aiohttp
from aiohttp import web

from orchestration.adapters.tools.calculator import evaluate
from orchestration.engine.errors import ToolError
from tests.support.services import free_port

Json = dict[str, Any]
_CHARACTERS_A_TOKEN = 4


def _pieces(received: bytes) -> list[Json]:
    """A stream's events, or a whole reply as its only one."""
    text = received.decode(errors="replace")
    sources = [line[5:] for line in text.split("\n") if line.startswith("data:")] or [text]
    pieces = []
    for source in sources:
        with suppress(ValueError):
            pieces.append(json.loads(source))
    return [piece for piece in pieces if isinstance(piece, dict)]


def _reply(pieces: list[Json]) -> Json:
    text, finish_reason = "", None
    tool_calls: dict[int, dict[str, str]] = {}
    for choice in (choice for piece in pieces for choice in piece.get("choices") or ()):
        message = choice.get("delta") or choice.get("message") or {}
        text += message.get("content") or ""
        finish_reason = choice.get("finish_reason") or finish_reason
        for position, part in enumerate(message.get("tool_calls") or ()):
            call = tool_calls.setdefault(part.get("index", position), {"name": "", "arguments": ""})
            for field in call:
                call[field] += part.get("function", {}).get(field) or ""
    return {"text": text, "tool_calls": list(tool_calls.values()), "finish_reason": finish_reason}


def describe(request: Json, status: int | None, received: bytes) -> Json:
    """A call that was cut off reports no usage, though the model worked on it, so its tokens are estimated."""
    pieces = _pieces(received)
    call = {"request": request, "status": status, "reply": _reply(pieces), "estimated": False}
    if status not in (200, None):
        return call | {"error": received.decode(errors="replace"), "input_tokens": 0, "output_tokens": 0}
    if usage := next((piece["usage"] for piece in reversed(pieces) if piece.get("usage")), None):
        return call | {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]}
    sent = json.dumps([request.get("messages"), request.get("tools")], ensure_ascii=False)
    written = call["reply"]["text"] + "".join(tool["arguments"] for tool in call["reply"]["tool_calls"])
    sizes = {"input_tokens": len(sent) // _CHARACTERS_A_TOKEN, "output_tokens": len(written) // _CHARACTERS_A_TOKEN}
    return call | sizes | {"estimated": True}


async def _calculate(request: web.Request) -> web.Response:
    """Gives the peer, which cannot import it, the very calculator that our agents have."""
    try:
        return web.Response(text=evaluate(await request.text()))
    except ToolError as error:
        return web.Response(text=f"Error: {error}")


class Relay:
    """It alone holds the key, which therefore reaches neither an entrant nor the results."""

    def __init__(self, base_url: str, key: str) -> None:
        self._target, self._port = base_url.rstrip("/"), free_port()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.url = f"http://127.0.0.1:{self._port}/v1"
        self.calculator_url = f"http://127.0.0.1:{self._port}/calculator"
        self._calls: list[Json] = []
        self._open: set[asyncio.Task] = set()
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._wait_for(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self.take_calls()
        self._wait_for(self._runner.cleanup())
        self._wait_for(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def take_calls(self) -> list[Json]:
        """Those since the last time. Any still open are cut off, so that they cannot slow the next task."""
        return self._wait_for(self._take())

    def _wait_for(self, work: Coroutine) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self) -> None:
        app = web.Application(client_max_size=2**26)
        app.add_routes([web.post("/v1/chat/completions", self._complete), web.post("/calculator", _calculate)])
        app.router.add_route("*", "/{path:.*}", self._look_up)
        # A kept connection that the server has meanwhile closed would fail a call through no fault of the entrant.
        connector = aiohttp.TCPConnector(force_close=True)
        self._session = aiohttp.ClientSession(
            connector=connector, headers=self._headers, timeout=aiohttp.ClientTimeout()
        )
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    async def _take(self) -> list[Json]:
        for handler in self._open:
            handler.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)
        calls, self._calls = self._calls, []
        return calls

    async def _look_up(self, request: web.Request) -> web.Response:
        """What is asked about the model, such as the size of its context, is passed on and not counted."""
        path = request.path_qs
        url = self._target + path[3:] if path.startswith("/v1/") else self._target.removesuffix("/v1") + path
        body = await request.json() if request.can_read_body else None
        async with self._session.request(request.method, url, json=body) as upstream:
            return web.Response(status=upstream.status, body=await upstream.read(), content_type=upstream.content_type)

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        if body.get("stream"):
            body["stream_options"] = {"include_usage": True}
        handler = asyncio.current_task()
        assert handler
        self._open.add(handler)
        self._calls.append(call := {})
        began, status, received, response = time.monotonic(), None, bytearray(), web.StreamResponse()
        try:
            async with self._session.post(f"{self._target}/chat/completions", json=body) as upstream:
                status = upstream.status
                response.set_status(status)
                response.content_type = upstream.content_type
                await response.prepare(request)
                async for data in upstream.content.iter_any():
                    received += data
                    await response.write(data)
        except aiohttp.ClientConnectorError as error:
            status, received = 502, bytearray(str(error).encode())
            call["unreachable"] = True
            return web.Response(status=status, text=str(error))
        except ConnectionResetError:
            pass
        finally:
            call.update(describe(body, status, bytes(received)), seconds=round(time.monotonic() - began, 2))
            self._open.discard(handler)
        return response
