"""A real Chromium whose pages fail the test on a console error, a CSP violation or a request to another host."""

import asyncio
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings

from .services import missing

PATIENCE_MS = 30_000
# Chromium logs every such answer as an error, though refusing bad input is what a page should do.
REFUSED_INPUT = re.compile(r"(status of|Status Error Code) (400|409|413|422)\b")


def check_accessibility(page):
    """Run axe-core on the page as it stands, against WCAG 2.1 AA."""
    from axe_playwright_python.sync_playwright import Axe

    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]
    results = Axe().run(page, options={"runOnly": tags, "resultTypes": ["violations"]})
    assert not results.violations_count, results.generate_report()


def _watch(context, site, problems):
    def console(message):
        if message.type == "error" and not REFUSED_INPUT.search(message.text):
            problems.append(f"{message.text} ({message.location['url']})")

    def request(request):
        address = urlsplit(request.url)
        if address.scheme in ("http", "https") and address.netloc != urlsplit(site.url).netloc:
            problems.append(f"Request to another host: {request.url}")

    context.on("console", console)
    context.on("weberror", lambda error: problems.append(f"Uncaught: {error.error}"))
    context.on("request", request)


@pytest.fixture(scope="session")
def _chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        installed = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        program = next(filter(None, installed), playwright.chromium.executable_path)
        if not Path(program).exists():
            missing("Chromium")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        # Playwright leaves its event loop marked as running in this thread, which would stop every later async or
        # ORM test. So the mark is there only while a test uses the browser.
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


def _once_loaded(action):
    """Unlike a person, Playwright can type into a page that is not painted yet, and whose scripts have not run."""

    def act(locator, *arguments, **options):
        locator.wait_for(state="attached")
        locator.page.wait_for_load_state()
        return action(locator, *arguments, **options)

    return act


@pytest.fixture
def browser(_chromium, monkeypatch):
    from playwright.sync_api import Locator

    for name in ("fill", "focus", "press", "press_sequentially", "select_option", "set_input_files"):
        monkeypatch.setattr(Locator, name, _once_loaded(getattr(Locator, name)))
    browser, loop = _chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture
def open_page(browser):
    """`open_page(site, person)` is a new browser profile; with no person it is signed out.

    `page.allow_errors(pattern)` excuses the console errors that a test causes on purpose.
    """
    contexts, problems, allowed = [], [], []

    def open_(site, person=None, **options):
        defaults = {"base_url": site.url, "viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
        context = browser.new_context(**defaults | options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        _watch(context, site, problems)
        if person:
            context.add_cookies([{"name": settings.SESSION_COOKIE_NAME, "value": person.session, "url": site.url}])
        page = context.new_page()
        page.allow_errors = allowed.append
        return page

    yield open_
    unexpected = [problem for problem in problems if not any(re.search(pattern, problem) for pattern in allowed)]
    for context in contexts:
        context.close()
    assert not unexpected, "\n".join(unexpected)


@pytest.fixture
def page(site, open_page):
    """Signed in to `site` as `site.user`."""
    return open_page(site, site.user)
