import pytest

from tests.support.provider import calls

from .chat import Chat

HIT = {"title": "Tides &amp; moons", "url": "https://example.com/tides"}


@pytest.fixture(autouse=True)
def _no_search_afterwards(site):
    yield
    site.api.delete("/search-service")


def test_search_says_so_until_searxng_is_set_up(site, provider, website):
    chat = Chat(site, provider, ["web_search"])
    assert "An admin must first choose" in chat.result_of(calls("web_search", query="tides"))
    website.put("/search", {"results": [{**HIT, "content": "Twice a day."}]})
    site.api.put("/search-service", json={"provider": "searxng", "base_url": website.url + "/"})
    result = chat.result_of(calls("web_search", query="ebb & flow"))
    assert result.startswith("From Tides & moons, https://example.com/tides:\nTwice a day. [S1]\n")
    assert website.visits[-1][0] == "/search?q=ebb+%26+flow&format=json"


def test_braves_key_goes_only_to_the_address_it_was_entered_for(site, provider, website):
    website.put("/web/search", {"web": {"results": [{**HIT, "description": "<strong>Twice</strong> a day."}]}})
    saved = site.api.put("/search-service", json={"provider": "brave", "base_url": website.url, "api_key": "key-123"})
    assert saved.json() == {"provider": "brave", "base_url": website.url, "has_api_key": True}
    moved = site.api.put("/search-service", json={"provider": "brave", "base_url": website.url + "/other"})
    assert moved.status_code == 422
    assert "Twice a day." in Chat(site, provider, ["web_search"]).result_of(calls("web_search", query="tides"))
    assert [(path[:11], headers["X-Subscription-Token"]) for path, headers in website.visits] == [
        ("/web/search", "key-123")
    ] * 2


@pytest.mark.parametrize(
    ("page", "advice"),
    [
        ({"status": 403}, "search.formats"),
        ({"status": 429}, "rate limit"),
        ({"status": 302, "Location": "/elsewhere"}, "HTTP 302"),
        ({"body": "<h1>Welcome</h1>"}, "no search results"),
        ({"body": None}, "could not be reached"),
    ],
)
def test_a_search_service_that_does_not_work_is_not_saved(site, website, page, advice):
    response = site.api.put("/search-service", json={"provider": "searxng", "base_url": website.put("/search", **page)})
    assert response.status_code == 422
    assert advice in response.text
    assert site.api.get("/search-service").status_code == 404


def test_an_approved_fetch_still_cannot_reach_a_private_address(site, provider, website):
    result = Chat(site, provider, ["fetch_page"]).result_of(calls("fetch_page", url=website.put("/", "Payroll")))
    assert "only public ones may be reached" in result
    assert website.visits == []
