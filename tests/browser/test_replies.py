import re

from playwright.sync_api import expect

from tests.browser.chatting import click, expect_ending, make_team, open_chat, say, visit
from tests.support.browser import check_accessibility
from tests.support.provider import Gate, calls, says

FLOW = "flowchart LR\n  A[Order] --> B{Paid?}\n  B -->|yes| C[Ship<br>it]\n  B -->|no| D[Remind]\n  style C fill:#cfc"
REPLY = rf"""At a rate \(r\), 2*3*4 = 24 costs $4 and $7, and $\bar{{x}}_{{a}} + \bar{{y}}_{{b}}$ is the mean.[^1]

$$
NPV
=
\sum_{{t=1}}^{{n}} \frac{{C_t}}{{(1+r)^t}}
- C_0 \tag{{1}}
$$

- [x] A rise of \(50% + 3\) in \(\text{{net_income}}\), \(\ce{{^{{14}}C}}\) and \(\pmb{{v}}\)
- [ ] Not TeX: \(\nonsense{{x}}\)

\[
A &= \begin{{pmatrix}} 1 & 2 \\ 3 & 4 \end{{pmatrix}} \\ &= \boxed{{\sqrt{{\frac{{a}}{{b}}}}}} \label{{transcript}}
\]

\begin{{gather}} a \\ b \end{{gather}}

So ${" + ".join(["a_1"] * 14)}$.

> [!WARNING]
> Prices **change**.

| Plan | Price | Seats | Term | Formula | Notes |
|---|--:|--:|---|---|---|
| Basic | $4<br>$7 | 1,000 | Monthly | $|x|$ | Enough for a small team that is just starting out |

Summary: هذا ملخص قصير للتقرير.

```mermaid
{FLOW}
```

```mermaid
flowchart LR
  A -->
```

[^1]: Of both groups.

End."""


def expect_finished_look(reply):
    expect(reply.locator("math")).to_have_count(11)
    expect(reply).to_contain_text("2*3*4 = 24 costs $4 and $7")
    expect(reply.locator(".tml-eqn")).to_have_text(["(1)", "(2)"])
    expect(reply.locator("li math").first).to_have_text("50%+3")
    expect(reply.locator("reply-formula[data-state=failed]")).to_have_text(r"\(\nonsense{x}\)")
    expect(reply.locator("img:visible")).to_have_js_property("complete", True)
    assert reply.locator("img:visible").evaluate("image => image.naturalWidth") > 0
    expect(reply.locator("reply-diagram").last).to_contain_text(re.compile(r"not be drawn.*line 2[\s\S]*A -->"))
    expect(reply.get_by_text("Summary:")).to_have_css("direction", "rtl")


def copied(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_a_reply_looks_finished_while_it_streams_after_a_reload_and_on_a_phone(page, site, provider):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    libraries, gate = [], Gate()
    page.context.on("request", lambda request: libraries.extend(re.findall("vendor/(temml|mermaid)", request.url)))
    provider.script(says("Only $4."), says(REPLY).held(gate, after=REPLY[:-4]))
    open_chat(page, site, make_team(site, provider, names=["Ana"]))
    say(page, "Price?")
    expect_ending(page)
    assert libraries == []

    say(page, "Explain")
    expect_finished_look(page.locator(".draft"))
    assert set(libraries) == {"temml", "mermaid"}
    gate.release()
    reply = page.locator(".result .prose").nth(1)
    expect_finished_look(reply)
    visit(page, page.url)
    expect_finished_look(reply)
    expect(page.locator("#transcript")).to_have_count(1)
    check_accessibility(page)

    page.locator(".result").last.get_by_label("Copy reply").click()
    assert copied(page) == REPLY
    reply.get_by_role("button", name="Copy").first.click()
    assert copied(page) == FLOW
    reply.locator("p").first.select_text()
    page.keyboard.press("ControlOrMeta+c")
    assert copied(page).startswith(r"At a rate \(r\), 2*3*4 = 24 costs $4 and $7, and $\bar{x}_{a} + \bar{y}_{b}$ is")
    expect(reply.locator("math")).to_have_count(11)
    click(page, "Source")
    expect(reply.get_by_text("A[Order]")).to_be_visible()

    expect(reply.locator("img:visible")).to_have_class("when-light")
    page.emulate_media(color_scheme="dark")
    expect(reply.locator("img:visible")).to_have_class("when-dark")
    page.set_viewport_size({"width": 390, "height": 800})
    assert reply.get_by_role("cell", name="Enough for").bounding_box()["width"] > 180
    for part in (reply, reply.locator("reply-formula[data-tex^=a_1]")):
        assert part.evaluate("part => part.scrollWidth <= part.clientWidth")


def test_questions_and_comparisons_are_typeset_and_each_footnote_leads_to_its_own_note(page, site, provider):
    provider.script(calls("ask_user", question=r"Is **this** \(r\)?"))
    provider.always(says('It is $x^2$.[^1]\n\n[^1]: Roughly.\n\n```mermaid\npie\n  "a": 1\n```'))
    team = make_team(site, provider, names=["Ana"], tools=["ask_user"])
    open_chat(page, site, team)
    say(page, "Ask")
    expect(page.locator(".request math")).to_be_visible()
    say(page, "Yes")
    expect_ending(page)
    question = page.locator(".note[data-kind=answer]")
    expect(question.locator("strong")).to_have_text("this")
    expect(question.locator("math")).to_have_count(1)

    say(page, "Again")
    replies = page.locator(".result .prose")
    expect(replies).to_have_count(2)
    for reply in replies.all():
        reply.locator("sup a").click()
        expect(reply.locator(".footnote a")).to_be_focused()
        page.keyboard.press("Enter")
        expect(reply.locator("sup a")).to_be_focused()

    page.goto(f"/comparisons/new/?team={team['id']}")
    for name in ("Concurrent", "Group Chat Selector", "Handoff", "Magentic (quick)", "(classic)"):
        page.get_by_role("checkbox", name=name).uncheck()
    page.get_by_label("Vote blind").check()
    page.get_by_label("Task").fill("Square it.")
    click(page, "Start comparison")
    answer = page.locator(".ballot .lane").first
    expect(answer.locator("math")).to_be_visible()
    expect(answer.locator("img:visible")).to_have_count(1)
