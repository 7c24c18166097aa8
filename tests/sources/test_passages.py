"""The page that a citation opens."""

from bs4 import BeautifulSoup

from tests.access.visiting import browser_of
from tests.integrations.calling import ask, make_team, settled
from tests.support.provider import calls

from .handbook import REFUND, add, handbook, pdf

GONE = "is gone, or is no longer shared with you"


def opened(site, url):
    response = browser_of(site, site.user).get(url)
    assert response.status_code == 200
    return BeautifulSoup(response.text, "lxml").main


def test_a_document_is_checked_at_the_moment_when_it_is_opened(site, provider):
    owner = site.person()
    base = handbook(site, owner, shared=True)
    provider.script("It is $25 [S1].")
    run = ask(site, make_team(site, provider, knowledge_base_ids=[base["id"]]), "What fee is kept from a refund?")
    url = f"{site.url}/conversations/{run['conversation_id']}/sources/S1/"
    cited = {"label": "S1", "title": "terms.pdf", "place": "Page 2", "text": REFUND, "url": url, "cited": True}
    assert run["sources"][0] == cited | {"heading": ""}

    page = opened(site, url)
    assert (page.select_one("article .passage").text.strip(), "Welcome aboard." in page.text) == (REFUND, True)
    original = page.select_one("a[href$='#page=2']")["href"]
    assert browser_of(site, site.user).get(original).content.startswith(b"%PDF")
    assert browser_of(site, owner).get(url).status_code == 404
    assert browser_of(site, site.user).get(url.replace("S1", "S99")).status_code == 404

    add(owner.api, base, {"terms.pdf": pdf("Welcome aboard.", "Refunds are free.")})
    changed = opened(site, url).text
    assert "has changed" in changed and REFUND in changed

    owner.api.patch(f"/knowledge-bases/{base['id']}", json={"shared": False}).raise_for_status()
    closed = opened(site, url).text
    assert (GONE in closed, REFUND in closed, "Welcome aboard." in closed) == (True, True, False)


def test_attached_and_reference_files_of_one_name_and_a_fork(site, provider):
    team = make_team(site, provider)
    [reference] = site.api.post(f"/teams/{team['id']}/files", files={"files": ("faq.txt", "Ours: ten.")}).json()[
        "items"
    ]
    conversation = site.create("/conversations", team_id=team["id"])["id"]
    files = {"files": ("faq.txt", "Yours: " + "many words. " * 3000)}
    [attached] = site.api.post(f"/conversations/{conversation}/attachments", files=files).json()["items"]
    provider.script(calls("search_attachments", query="ours"), calls("read_attachment", name="faq.txt"), "[S1] [S2]")
    run = site.create(f"/conversations/{conversation}/messages", text="Go", attachment_ids=[attached["id"]])
    events = site.api.get(f"/runs/{settled(site, run['id'])['id']}/events").json()["items"]
    last_turn = next(event["seq"] for event in events if event["type"] == "turn_completed")
    fork = settled(site, site.create(f"/runs/{run['id']}/fork", after_seq=last_turn)["id"])

    ours, yours = (each["url"] for each in fork["sources"])
    assert f"/conversations/{fork['conversation_id']}/" in ours
    assert opened(site, ours).select_one("article .passage").text == "Ours: ten."
    assert opened(site, yours).select_one("article .passage").text.startswith("Yours: many")
    assert opened(site, yours).select_one("header .btn")["href"].endswith(f"/{attached['id']}/?open")
    site.api.delete(f"/teams/{team['id']}/files/{reference['id']}").raise_for_status()
    assert GONE in opened(site, ours).text
