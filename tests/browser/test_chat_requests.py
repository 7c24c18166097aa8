import json
import re

from playwright.sync_api import expect

from tests.browser.chatting import assert_same_after_reload, click, expect_ending, make_team, open_chat, say, visit
from tests.support.browser import check_accessibility
from tests.support.provider import Gate, calls, ledger, opening, says


def test_a_plan_is_revised_then_edited_and_approved(page, site, provider):
    provider.script(opening("Ben", plan="- Ask legal."), says("New facts."), says("- Skip legal."))
    provider.on("progress_ledger", ledger("Ben"), ledger(done=True))
    team = make_team(site, provider, "magentic", ["Lea", "Ben", "Cy"], enable_plan_review=True, max_round_count=6)
    open_chat(page, site, team)
    card, panel = page.get_by_role("region", name="Plan review"), page.locator("#panel")
    say(page, "Launch")
    expect(card).to_contain_text("Ask legal.")
    check_accessibility(page)

    click(page, "Request changes")
    page.get_by_label("What should change?").fill("No lawyers")
    click(page, "Send changes")
    expect(card).to_contain_text("Skip legal.")
    assert "No lawyers" in provider.requests[-1].text
    click(page, "Edit")
    card.get_by_role("textbox").fill("- Just ship.")
    click(page, "Approve edited plan")

    expect_ending(page)
    expect(panel.get_by_text("Just ship.")).to_be_visible()
    expect(panel.get_by_text("Ask legal.")).to_be_hidden()
    expect(panel.locator(".plan")).to_have_count(3)
    expect(panel.locator(".meter").first).to_contain_text("2 of 6")
    expect(panel).to_contain_text("Never used: Cy")
    assert_same_after_reload(page)


def test_a_pause_takes_guidance_and_a_working_team_takes_steering(page, site, provider):
    gate = Gate()
    provider.script(says("Draft").held(gate))
    open_chat(page, site, make_team(site, provider, interaction_mode="collaborative"))
    say(page, "Write")
    assert gate.reached.wait(20)
    say(page, "In French")
    expect(page.locator(".bubble").last).to_contain_text("Steering")
    gate.release()

    click(page, "Add guidance")
    page.get_by_label("Guidance").fill("Be brief")
    click(page, "Continue with guidance")

    expect_ending(page)
    assert "In French" in provider.requests[1].text
    assert "Be brief" in provider.requests[1].text
    assert_same_after_reload(page)


def test_a_question_reaches_the_inbox_and_is_answered_there(page, site, provider):
    provider.script(calls("ask_user", question="Which city?"), says("Lisbon it is."))
    inbox = page.context.new_page()
    inbox.goto("/inbox/")
    expect(inbox.get_by_text("Nothing is waiting")).to_be_visible()
    open_chat(page, site, make_team(site, provider, names=["Ana"], tools=["ask_user"]))
    say(page, "Plan a trip")

    expect(page.get_by_role("region", name="Question")).to_contain_text("Which city?")
    expect(inbox).to_have_title(re.compile(r"^\(1\) "))
    expect(page.get_by_role("link", name="Waiting for you")).to_contain_text("1")
    inbox.get_by_label("Your answer").fill("Lisbon")
    check_accessibility(inbox)
    inbox.get_by_label("Your answer").press("Enter")

    expect(inbox.get_by_text("Nothing is waiting")).to_be_visible()
    expect(inbox).to_have_title(re.compile("^Waiting"))
    expect(page.locator(".result")).to_contain_text("Lisbon it is.")
    assert provider.requests[1].last == "Lisbon"


def test_a_budget_is_raised_once_and_then_wrapped_up(page, site, provider):
    open_chat(page, site, make_team(site, provider, "group_chat", max_rounds=5, max_model_calls=1))
    say(page, "Talk")

    click(page, "Allow as much again")
    expect(page.locator(".turn[data-state=done]")).to_have_count(2)
    click(page, "Wrap up")

    expect_ending(page, "Fell short")
    expect(page.locator(".result")).to_contain_text("Best effort")
    assert_same_after_reload(page)


def test_tool_calls_are_approved_edited_and_denied(page, site, provider):
    provider.script(*(calls("write_file", name=f"{name}.txt", content="\nHi\nthere") for name in ("a", "b", "c")))
    team = make_team(site, provider, names=["Ana"], tools=["write_file"])
    site.api.patch(f"/agents/{team['members'][0]['agent_id']}", json={"asks_first": {"write_file": True}})
    open_chat(page, site, team)
    card = page.get_by_role("region", name="Tool approval")
    say(page, "Write files")

    expect(card).to_contain_text("a.txt")
    click(page, "Approve")
    expect(card).to_contain_text("b.txt")
    click(page, "Edit")
    card.get_by_role("textbox", name="name").fill('my "b".txt')
    click(page, "Edit as JSON")
    assert json.loads(card.get_by_role("textbox").input_value()) == {"name": 'my "b".txt', "content": "\nHi\nthere"}
    card.get_by_role("textbox").fill('{"name": ')
    click(page, "Approve edited call")
    expect(page.get_by_text("not valid JSON")).to_be_visible()
    click(page, "Cancel")
    click(page, "Edit")
    expect(card.get_by_role("textbox", name="content")).to_have_value("\nHi\nthere")
    card.get_by_role("textbox", name="name").fill("mine.txt")
    click(page, "Approve edited call")
    expect(card).to_contain_text("c.txt")
    click(page, "Deny")
    card.get_by_role("textbox").fill("Two is enough")
    click(page, "Deny this call")

    expect_ending(page)
    assert "Two is enough" in provider.requests[-1].last
    expect(page.locator(".files a")).to_have_text(["a.txt", "mine.txt"])
    assert page.request.get(page.locator(".files a").last.get_attribute("href")).text() == "\nHi\nthere"
    assert_same_after_reload(page)


def test_edit_keeps_the_ticks_and_an_allowed_tool_can_be_made_to_ask_again(page, site, provider):
    provider.script(*(calls("write_file", name=f"{name}.txt", content="Hi") for name in ("a", "b")))
    team = make_team(site, provider, names=["Ana"], tools=["write_file"])
    site.api.patch(f"/agents/{team['members'][0]['agent_id']}", json={"asks_first": {"write_file": True}})
    open_chat(page, site, team)
    say(page, "Write files")
    page.get_by_label("Allow for the rest of this run").check()
    page.get_by_label("Always allow for this team").check()
    click(page, "Edit")
    click(page, "Approve edited call")
    expect_ending(page)
    expect(page.locator(".files a")).to_have_text(["a.txt", "b.txt"])

    page.goto("/allowed-tools/")
    click(page, "Ask again before Ana uses write_file")
    expect(page.get_by_text("None. To add one")).to_be_visible()


def test_a_message_at_an_approval_has_the_draft_redone(page, site, provider):
    provider.script("A long draft", "Short")
    agent = make_team(site, provider, names=["Ana"])["members"][0]["agent_id"]
    nodes = [
        {"key": "draft", "kind": "agent", "agent_id": agent},
        {"key": "gate", "kind": "approval", "after": ["draft"]},
    ]
    chat = site.create("/conversations", workflow_id=site.create("/workflows", name="Flow", nodes=nodes)["id"])
    visit(page, f"/conversations/{chat['id']}/")
    card = page.get_by_role("region", name="Approval")
    say(page, "Write")
    expect(card).to_contain_text("A long draft")
    say(page, "Make it shorter")
    expect(card).to_contain_text("Short")
    click(page, "Approve")
    expect_ending(page)
    expect(page.locator(".result")).to_contain_text("Short")
    assert len(provider.requests) == 2
    assert_same_after_reload(page)


def test_a_workflow_approval_is_edited_and_the_next_one_rejected(page, site, provider):
    provider.script(says("Rough draft"), says("Polished"))
    agent = {"kind": "agent", "agent_id": make_team(site, provider, names=["Ana"])["members"][0]["agent_id"]}
    steps = {
        "draft": agent,
        "check": {"kind": "approval"},
        "polish": agent,
        "sign": {"kind": "approval"},
        "send": agent,
    }
    keys = list(steps)
    nodes = [{"key": key, "after": keys[:index][-1:], **steps[key]} for index, key in enumerate(keys)]
    conversation = site.create("/conversations", workflow_id=site.create("/workflows", name="Post", nodes=nodes)["id"])
    visit(page, f"/conversations/{conversation['id']}/")
    card = page.get_by_role("region", name="Approval")
    say(page, "Write")

    click(page, "Edit")
    expect(card.get_by_role("textbox")).to_have_value("Rough draft")
    card.get_by_role("textbox").fill("My own draft")
    check_accessibility(page)
    click(page, "Approve edited text")
    expect(card).to_contain_text("Polished")
    assert "My own draft" in provider.requests[1].last
    click(page, "Reject")
    card.get_by_role("textbox").fill("Not this week")
    click(page, "Reject this step")

    expect_ending(page, "Fell short")
    expect(page.locator(".shortfalls")).to_be_visible()
    expect(page.locator(".run")).to_contain_text("You rejected this step: Not this week")
    assert len(provider.requests) == 2
    assert_same_after_reload(page)
