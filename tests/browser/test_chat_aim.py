"""A click, a key or a message reaches only what it was meant for."""

import re

from playwright.sync_api import expect

from tests.browser.chatting import box, click, expect_ending, make_team, open_chat, say
from tests.support.browser import check_accessibility
from tests.support.provider import calls, ledger, opening, says
from tests.support.services import wait_until

SAFARIS_CONFIRMING_ENTER = {"key": "Enter", "keyCode": 229, "isComposing": False}
# So that the test's own pace does not matter.
HOLD_LONG_TIMERS = """() => {
  const later = setTimeout;
  window.setTimeout = (act, delay) => (delay > 100 ? 0 : later(act, delay));
}"""


def centre(locator):
    place = locator.bounding_box()
    return place["x"] + place["width"] / 2, place["y"] + place["height"] / 2


def test_a_card_that_slides_under_the_pointer_takes_no_click(page, site, provider):
    team = make_team(site, provider, "magentic", enable_plan_review=True)
    for _ in range(2):
        conversation = site.create("/conversations", team_id=team["id"])
        run = site.create(f"/conversations/{conversation['id']}/messages", text="Go")
        site.api.get(f"/runs/{run['id']}?wait=30")
    answers = []
    page.on("request", lambda request: request.method == "POST" and answers.append(request.url))
    page.goto("/inbox/")
    approve = page.get_by_role("button", name="Approve", exact=True)
    approve.first.hover()
    place = centre(approve.first)

    page.evaluate(HOLD_LONG_TIMERS)
    page.mouse.click(*place)
    expect(approve).to_have_count(1)
    assert centre(approve) == place
    page.mouse.click(*place)
    page.locator(".request").evaluate("(card) => card.removeAttribute('data-settling')")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    page.reload()
    expect(approve).to_have_count(1)
    assert len(answers) == 1
    approve.click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()


def test_the_box_approves_the_plan_on_the_screen(page, site, provider):
    provider.always(opening("Ben", plan="- Spend $5000."), on="opening")
    provider.on("progress_ledger", *[ledger("Ben"), ledger(done=True)] * 2)
    team = make_team(site, provider, "magentic", ["Lea", "Ben"], enable_plan_review=True)
    card = page.get_by_role("region", name="Plan review")

    for words in ("", "ok"):
        open_chat(page, site, team)
        say(page, "Launch")
        click(page, "Request changes")
        card.get_by_role("textbox").fill("Cheaper")
        click(page, "Send")
        expect(page.get_by_text("You have also written on the card")).to_be_visible()
        card.get_by_role("textbox").press("Escape")
        expect(card.get_by_role("button", name="Request changes")).to_be_focused()

        click(page, "Edit")
        card.get_by_role("textbox").fill("- Spend $50.")
        box(page).fill(words)
        click(page, "Send")

        expect_ending(page)
        worker = [request for request in provider.requests if "You are Ben" in request.system][-1]
        assert ("Spend $50." in worker.text, "$5000" in worker.text) == (True, False)


def test_the_box_says_whom_it_answers_and_keeps_to_them(page, site, provider):
    names = ["Ana", "Ben", "Cy"]
    for name in names:
        provider.on(f"You are {name}", calls("ask_user", question=f"Which **city**, from {name}?"))
    open_chat(page, site, make_team(site, provider, "concurrent", names, tools=["ask_user"]))
    say(page, "Plan a trip")
    expect_ending(page, "Waiting for you")
    to = page.get_by_label("To", exact=True)
    check_accessibility(page)

    def address(name):
        to.select_option(to.locator("option", has_text=name).get_attribute("value"))
        expect(box(page)).to_have_attribute("placeholder", f"Type your answer to {name}")

    def card_of(name):
        return page.get_by_role("region", name="Question").filter(has_text=name)

    address("Cy")
    box(page).fill("里斯本")
    card_of("Ben").get_by_role("textbox").fill("里")
    for field in (box(page), card_of("Ben").get_by_role("textbox")):
        assert field.evaluate(
            "(box, key) => box.dispatchEvent(new KeyboardEvent('keydown', {...key, bubbles: true, cancelable: true}))",
            SAFARIS_CONFIRMING_ENTER,
        )
    say(page, "Lisbon")
    expect(card_of("Cy")).to_have_count(0)

    address("Ana")
    box(page).fill("Porto")
    card_of("Ana").get_by_role("textbox").fill("Faro")
    card_of("Ana").get_by_role("textbox").press("Enter")
    expect(to.locator(":checked")).to_contain_text("No longer waiting: Ana’s question: Which city,")
    box(page).press("Enter")
    expect(page.get_by_text("so it was not sent")).to_be_visible()
    card_of("Ben").get_by_role("textbox").clear()
    address("Ben")
    say(page, "Braga")

    expect_ending(page)
    heard = {request.system.split(".")[0][8:]: request.last for request in provider.requests}
    assert heard == {"Ana": "Faro", "Ben": "Braga", "Cy": "Lisbon"}
    expect(to).to_be_hidden()


def test_a_socket_that_falls_silent_is_replaced_and_a_message_sent_into_it_arrives_once(page, site, provider):
    sockets, silenced = [], []

    def relay(socket):
        server = socket.connect_to_server()
        sockets.append(socket)
        server.on_message(lambda frame: socket in silenced or socket.send(frame))

    page.clock.install()
    page.route_web_socket(re.compile("/ws/"), relay)
    provider.script(says("First"), says("Second"))
    conversation = open_chat(page, site, make_team(site, provider, names=["Ana"]))

    silenced += sockets
    box(page).fill("One")
    box(page).press("Enter")
    # The relay works only while the page is being called.
    wait_until(lambda: page.title() and provider.requests, "the message to arrive")
    page.clock.run_for(7000)
    expect(page.locator(".result")).to_contain_text("First")
    expect(box(page)).to_have_value("")

    silenced += sockets
    site.create(f"/conversations/{conversation['id']}/messages", text="Two")
    page.clock.run_for(23_000)
    expect(page.locator(".result").last).to_contain_text("Second")
    expect(page.locator(".bubble .pre-wrap")).to_have_text(["One", "Two"])
