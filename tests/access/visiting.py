"""Reaching a real site the way a browser does."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
from django.conf import settings


def browser_of(site, person=None, **options):
    """It passes the CSRF check, as the site's own pages do."""
    secret = "c" * 32
    cookies = {"csrftoken": secret} | ({settings.SESSION_COOKIE_NAME: person.session} if person else {})
    return site.client(cookies=cookies, headers={"X-CSRFToken": secret}, **options)


@asynccontextmanager
async def socket_of(site, person, path="/ws/inbox/", **headers):
    """A header given as None is left out."""
    cookie = person and f"{settings.SESSION_COOKIE_NAME}={person.session}"
    headers = {name: value for name, value in {"Cookie": cookie, "Origin": site.url, **headers}.items() if value}
    async with (
        asyncio.timeout(60),
        aiohttp.ClientSession() as client,
        client.ws_connect(site.url + path, headers=headers) as socket,
    ):
        yield socket


def handshake(site, person, path="/ws/inbox/", **headers):
    """The status that opening the socket gets: 101 if it opens."""

    async def shake():
        try:
            async with socket_of(site, person, path, **headers):
                return 101
        except aiohttp.WSServerHandshakeError as refusal:
            return refusal.status

    return asyncio.run(shake())
