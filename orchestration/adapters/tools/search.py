"""Web search through the service that an admin chose. It may well be on the private network, so it is not guarded."""

import html
import json
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field
lazy import aiohttp

from orchestration.engine.errors import ToolError
from orchestration.engine.ports import ToolResult
from orchestration.engine.sources import Source

from ..public_http import USER_AGENT, Refused, read_at_most
from .builtin import Arguments, Builtin

BRAVE_URL = "https://api.search.brave.com/res/v1"
MAX_RESULTS = 8
SEARCH_SECONDS = 20


class Query(Arguments):
    query: str = Field(min_length=1, max_length=400, description="A few keywords, as typed into a search engine.")


WEB_SEARCH = Builtin(
    "web_search",
    "Web search",
    "Searches the web. The query goes to the search service.",
    "Search the web. Gives the title, address and a snippet of each result.",
    Query,
    has_effects=True,
)


@dataclass(frozen=True)
class Service:
    provider: str
    base_url: str
    api_key: str = field(default="", repr=False)

    async def search(self, arguments: Query) -> ToolResult:
        results = await self.results(arguments.query)
        return ToolResult(text="" if results else "No results.", sources=tuple(results))

    async def results(self, query: str) -> list[Source]:
        try:
            found = await (self._brave(query) if self.provider == "brave" else self._searxng(query))
            return [
                Source(title=_plain(title), url=url, text=_plain(snippet))
                for title, url, snippet in found[:MAX_RESULTS]
            ]
        except ValueError, LookupError, TypeError, AttributeError, Refused:
            raise ToolError("The search service's reply holds no search results. Check its address.") from None

    async def _searxng(self, query: str) -> list[tuple[str, str, str]]:
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        reply = await self._get("/search", {"q": query, "format": "json"}, headers)
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise ToolError("SearXNG found nothing, and some of its engines did not answer. Try again later.")
        return [(hit["title"], hit["url"], hit.get("content") or "") for hit in reply["results"]]

    async def _brave(self, query: str) -> list[tuple[str, str, str]]:
        headers = {"X-Subscription-Token": self.api_key}
        reply = await self._get("/web/search", {"q": query, "count": str(MAX_RESULTS)}, headers)
        hits = (reply.get("web") or {}).get("results", [])
        return [(hit["title"], hit["url"], hit.get("description") or "") for hit in hits]

    async def _get(self, path: str, query: dict[str, str], headers: dict[str, str]) -> Any:
        url = self.base_url.rstrip("/").removesuffix(path) + path
        headers = {"Accept": "application/json", "User-Agent": USER_AGENT, **headers}
        try:
            # A redirect could take the key elsewhere.
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=SEARCH_SECONDS), trust_env=True) as session,
                session.get(url, params=query, headers=headers, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise ToolError(
                        f"The search service answered HTTP {response.status}. {self._hint(response.status)}"
                    )
                return json.loads(await read_at_most(response, 5 * 2**20))
        except aiohttp.ClientError, TimeoutError:
            raise ToolError("The search service could not be reached. Check its address, and that it runs.") from None

    def _hint(self, status: int) -> str:
        if status == 403 and self.provider == "searxng":
            return "Add json to search.formats in SearXNG's settings.yml."
        if status in (401, 403, 422):
            return "Check the API key."
        if status in (402, 429):
            return "Its rate limit or quota is used up."
        return "Try again later." if status >= 500 else "Check its address."


def _plain(snippet: str) -> str:
    return " ".join(html.unescape(re.sub("</?strong>", "", snippet)).split())
