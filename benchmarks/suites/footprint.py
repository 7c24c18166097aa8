import shutil
import time
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from ..bench import Bench
from ..chatting import App, chat, warmed
from ..environments import installed_size, teamsite_from_wheel
from ..figures import Figure
from ..measuring import median, timed
from ..ours import Teamsite
from ..studio import Studio
from ..suite import Suite
from ..workloads import W0

_SETTLE_SECONDS = 3
_LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_TRANSFERRED = "() => performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


def _first_page_weight(app: App) -> int:
    with sync_playwright() as playwright:
        installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        context = playwright.chromium.launch(executable_path=installed, args=_LOOPBACK_ONLY).new_context()
        context.add_cookies([{"name": name, "value": value, "url": app.url} for name, value in app.cookies.items()])
        page = context.new_page()
        page.goto(app.url, wait_until="networkidle", timeout=90_000)
        return page.evaluate(_TRANSFERRED)


def _restart(app: App, conversation: int) -> tuple[float, float]:
    app.stop()
    ready = timed(app.start)
    return ready, ready + timed(lambda: chat(app, [conversation], W0))


def _measure(bench: Bench, app: App) -> dict[str, float]:
    # The first start and run make the database, so they are not counted.
    warmed(bench, app, runs=1)
    conversations = app.conversations(app.team(bench.model(W0)), bench.sized(5, 1))
    ready, first_run = map(median, zip(*(_restart(app, conversation) for conversation in conversations), strict=True))
    page = _first_page_weight(app)
    time.sleep(_SETTLE_SECONDS)
    memory = app.meter().memory()
    app.stop()
    return {"ready": ready, "first run": first_run, "page": page, "memory": memory}


def installed(bench: Bench) -> Iterator[Figure]:
    environment = teamsite_from_wheel(bench.folder())
    teamsite = Teamsite(bench, program=[environment / "bin" / "teamsite"], PYTHONPATH="")
    ours, peer = _measure(bench, teamsite), {}
    if bench.peers:
        studio = Studio(bench)
        peer = _measure(bench, studio) | {"size": installed_size(studio.environment)}
    yield Figure("Warm start, to a healthy answer", "s", ours["ready"], peer.get("ready"), times_less=2)
    yield Figure("Warm start, to the first finished run", "s", ours["first run"], peer.get("first run"))
    yield Figure("Idle memory, after a run and a page", "MB", ours["memory"], peer.get("memory"), times_less=2)
    yield Figure("Install size", "MB", installed_size(environment), peer.get("size"), times_less=2)
    yield Figure("First page, with an empty cache", "kB", ours["page"], peer.get("page"), at_most=170_000)


SUITE = Suite([installed], "The peer is AutoGen Studio.")
