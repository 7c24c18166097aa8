import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.web.chat.transcript.streaming import Draft
from orchestration.web.markdown import render, render_linked
from orchestration.web.markdown.files import FileLink
from orchestration.web.text_cache import TextCache

PIECES = [
    *("word ", "\n", "\n\n", "\r\n", "**", "`", "```py\n", "```\n", "- ", "1. ", "> ", "# ", "| a | b |\n|-|-:|\n"),
    *("<script>", "<img src=x onerror=y>", "[a](", "![a](", "javascript:x", "data:text/html,x", "//far.example/x"),
    *("https://far.example/x", "/files/1/", ")", '"', "&#x6a;", "<", ">", " onclick=x ", "\0"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def tags(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def linked(text):
    return render_linked(text, lambda address: FileLink("/files/0/", address, is_picture=True))


def stream(text, size):
    draft = Draft("id")
    for offset in range(0, len(text), size):
        draft.write(offset, text[offset : offset + size])
        yield draft.patch()


def shown(patches):
    settled = tail = ""
    for patch in patches:
        if patch.get("restart"):
            settled = tail = ""
        settled += patch.get("settled", "")
        tail = patch.get("tail", tail) + patch["text"]
    return settled + tail


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts)
def test_no_text_runs_anything_or_loads_from_elsewhere(text):
    streamed = "".join(patch.get("settled", "") + patch.get("tail", "") for patch in stream(text, 7))
    for tag, attributes in tags(render(text) + linked(text) + streamed):
        assert tag not in ("script", "style", "iframe", "form")
        assert not any(name.startswith(("on", "hx-", "style")) for name in attributes)
        assert not attributes.get("href", "").lower().startswith(("javascript:", "data:"))
        assert attributes.get("src", "/files/0/") == "/files/0/"


def test_a_remote_image_becomes_a_link_and_a_file_name_does_not():
    html = linked("![chart](https://far.example/c.png) notes.md ![mine](mine.png)")
    assert [(tag, attributes.get("href") or attributes.get("src")) for tag, attributes in tags(html)[1:]] == [
        ("a", "https://far.example/c.png"),
        ("img", "/files/0/"),
    ]


def test_code_is_highlighted_only_in_a_known_language():
    assert '<span class="hl-keyword">return</span>' in render("```python\nreturn 1\n```")
    assert "<code>return &lt;1</code>" in render("```unheard-of\nreturn <1\n```")


def test_a_bare_address_is_a_link_and_a_task_has_a_box():
    html = render("- [x] See https://far.example/a_b.\n- [ ] Later\n-")
    assert 'href="https://far.example/a_b"' in html
    assert re.findall("[☑☐] \\w+", html) == ["☑ See", "☐ Later"]


@pytest.mark.parametrize("text", ["![" * 100_000, "|a" * 300 + "\n" + "|-" * 300 + "\na" * 300], ids=len)
def test_text_that_would_take_seconds_to_parse_is_shown_as_written(text):
    for html in (render(f"{text}<b>"), shown(stream(f"{text}<b>", 300_000))):
        assert html == f'<p class="pre-wrap">{text}&lt;b&gt;</p>'


def test_a_large_table_of_figures_is_still_a_table():
    assert render("|a|b|c|d|\n|-|-|-|-|\n" + "|1|2|3|4|\n" * 2000).count("<td>") == 8000


@pytest.mark.parametrize("size", [1, 3, 20, 1000])
def test_a_draft_loses_and_doubles_no_word(size):
    text = "# one\n\ntwo **three** four\n\n- five\n- six\n\n```\nseven\n\neight\n```\n\n|nine|\n|-|\n|ten|\n\neleven"
    words = re.findall("[a-z]+", re.sub("<[^>]+>|Copy", " ", shown(stream(text, size))))
    assert "".join(words) == "".join(re.findall("[a-z]+", text))


@pytest.mark.parametrize("line", ["A **bold** paragraph.\n\n", "- an endless list\n", "one *long* line "])
def test_what_a_draft_sends_grows_in_step_with_its_text(line):
    def sent(lines):
        return sum(len(str(patch)) for patch in stream(line * lines, 25))

    assert sent(800) < 5 * sent(200)


def test_a_list_is_recognised_when_its_marker_comes_in_pieces():
    assert "<ol>" in shown(stream("Fruit:\n\n1. One", 1))


def test_a_draft_that_starts_over_shows_only_the_new_text():
    draft = Draft("id")
    draft.write(0, "A **false** start\n\nand more")
    first = draft.patch()
    draft.write(0, "Better")
    assert shown([first, draft.patch()]) == "Better"
    assert draft.patch() is None


def test_the_cache_forgets_the_least_recent_text_once_it_is_full():
    worked = []
    shout = TextCache(lambda text: worked.append(text[0]) or text.upper(), characters=5000)
    for letter in "abacab":
        assert shout(letter * 1000) == letter.upper() * 1000
    assert "".join(worked) == "abcb"
