"""A Chat Completions server light enough to share two cores with what it measures.

`python -m benchmarks.model_server PORT`. POST a `Script` to /scripts, and /ID/v1 plays it.
"""

import asyncio
import itertools
import json
import re
import sys
import time
from functools import lru_cache

import uvloop
from aiohttp import web

from .playing import Json, answer
from .workloads import Script

MODEL = "gpt-4o-mini"
_HEAD = {"id": "benchmark", "created": 1, "model": MODEL}

routes = web.RouteTableDef()
scripts: list[tuple[Script, list[Json]]] = []
numbers = itertools.count(1)


def _event(**fields: object) -> bytes:
    return f"data: {json.dumps({**_HEAD, 'object': 'chat.completion.chunk', **fields})}\n\n".encode()


def _delta(delta: Json, finish_reason: str | None = None) -> bytes:
    return _event(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])


def _http_chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


@lru_cache(4096)
def _word(word: str) -> bytes:
    return _http_chunk(_delta({"content": word}))


async def _pace(transport: asyncio.Transport, chunks: list[bytes], first_at: float, gap: float) -> None:
    """Deadlines are absolute, so lateness never adds up. Timers write directly: a coroutine a word costs double."""
    loop = asyncio.get_running_loop()
    finished = loop.create_future()

    def write_from(sent: int) -> None:
        if sent == len(chunks) or transport.is_closing():
            return finished.set_result(None)
        due = max(sent + 1, int((time.monotonic() - first_at) / gap) + 1) if gap else len(chunks)
        transport.write(b"".join(chunks[sent:due]))
        return schedule(min(due, len(chunks)))

    def schedule(sent: int) -> None:
        loop.call_later(max(0, first_at + sent * gap - time.monotonic()), write_from, sent)

    schedule(0)
    await asyncio.shield(finished)


@routes.post("/{script}/v1/chat/completions")
async def complete(request: web.Request) -> web.StreamResponse:
    began = time.monotonic()
    script, log = scripts[int(request.match_info["script"])]
    body = await request.json()
    reply = answer(script, body, next(numbers))
    call = {"began": began, "first_word": began + script.wait, "ended": None, "request": body}
    if script.logged:
        log.append(call)
    words = re.findall(r"\S+\s*", reply) if isinstance(reply, str) else []
    usage = {"prompt_tokens": 100, "completion_tokens": len(words), "total_tokens": 100 + len(words)}
    if not body.get("stream"):
        await asyncio.sleep(began + script.wait + script.gap * len(words) - time.monotonic())
        call["ended"] = time.monotonic()
        choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        return web.json_response({**_HEAD, "object": "chat.completion", "choices": [choice], "usage": usage})

    tool_call = {"index": 0, "id": f"call_{next(numbers)}", "type": "function", "function": reply}
    first = {"content": words[0]} if words else {"tool_calls": [tool_call]}
    chunks = [_http_chunk(_delta({"role": "assistant", **first})), *map(_word, words[1:])]
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    assert request.transport
    await _pace(request.transport, chunks, began + script.wait, script.gap)
    ending = _delta({}, "stop" if words else "tool_calls")
    if body.get("stream_options", {}).get("include_usage"):
        ending += _event(choices=[], usage=usage)
    call["ended"] = time.monotonic()
    await response.write_eof(ending + b"data: [DONE]\n\n")
    return response


@routes.get("/{script}/v1/models")
async def models(request: web.Request) -> web.Response:
    return web.json_response({"object": "list", "data": [{"id": MODEL, "object": "model"}]})


@routes.post("/{script}/v1/calls")
async def take_calls(request: web.Request) -> web.Response:
    _, log = scripts[int(request.match_info["script"])]
    response = web.json_response(log)
    log.clear()
    return response


@routes.post("/scripts")
async def add_script(request: web.Request) -> web.Response:
    scripts.append((Script(**await request.json()), []))
    return web.json_response(len(scripts) - 1)


if __name__ == "__main__":
    app = web.Application(client_max_size=2**28)
    app.add_routes(routes)
    options: Json = {"access_log": None, "print": None, "backlog": 1024, "shutdown_timeout": 1}
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), loop=uvloop.new_event_loop(), **options)
