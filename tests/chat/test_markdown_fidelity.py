"""What models write reaches the reader with its meaning, finished and while it streams."""

import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.web.markdown import render
from tests.chat.test_markdown import shown, stream


def drawn(text):
    return BeautifulSoup(render(text), "lxml")


def texts(text, selector):
    return [element.text.strip() for element in drawn(text).select(selector)]


def formulas(html):
    found = BeautifulSoup(html, "lxml").select("reply-formula")
    return [(formula["data-tex"], formula.has_attr("data-display")) for formula in found]


def visible(html):
    return "".join(BeautifulSoup(html, "lxml").text.split())


spaces = st.sampled_from(["", " "])
operands = st.sampled_from(
    ["2", "10", "3.5", ".5", "1,000", "5%", "$4", "€7", "x", "P", "x_1", "x'", "n!", "unit_cost", "π", "a[i]", "√2"]
)
operators = st.sampled_from(["*", "*", "*", "*", "**", "+", "-", "/", "^", "=", "<", ">", "×", "~"])


def larger(terms):
    joined = st.builds(
        lambda left, before, sign, after, right: f"{left}{before}{sign}{before if sign[0] == '*' else after}{right}",
        *(terms, spaces, operators, spaces, terms),
    )
    shapes = st.sampled_from(["({})", "[{}]", "-{}", "f({})", "|{}|", "{{{}}}_{{a}}", "[{}](1-t)"])
    return joined | st.builds(str.format, shapes, terms)


sums = st.lists(st.recursive(operands, larger, max_leaves=8), min_size=2, max_size=4).map("*".join)
PLACES = {
    "So {}, then {}.": "So{},then{}.",
    "- So {}\n- {} too": "So{}{}too",
    "**Sum:** {} and *also* {}": "Sum:{}andalso{}",
}


@settings(max_examples=400, derandomize=True, deadline=None)
@given(sums, sums, st.sampled_from(list(PLACES)))
def test_no_character_of_arithmetic_is_lost(first, second, place):
    text, expected = place.format(first, second), PLACES[place].format(first, second).replace(" ", "")
    assert visible(render(text)) == expected
    assert not formulas(render(text))


@pytest.mark.parametrize(
    "text",
    [
        *("2*3*4 = 24", "P*r*t", "a*b + c*d", "x_1 + y_2", "2**10 and 3**2", "a**b + c**d", "(a+b)*(c+d)*(e+f)"),
        *("长**2 + 宽**2", "长*2, 2*-.5", "5%**2 + n!**2"),
        *("2 *3* 4", "(a)*-(b)*-(c)", "长*宽*高", "(a).*(b).*(c)", r"\bar{x}_{a} + \bar{y}_{b}", "[1+r](1-t)"),
        *("100\n+ 20\n- 5\n= 115", "x = 100\n- 20\n* 3", "a\n=\nb", "x\n> 5", ">50% agree", ">= 3", "[x]: 5"),
        *("$4 and $7", "$4-$7", "$4/$7", "US$4 or US$7", "4$ and 7$", "5 $ + 3 $ = 8 $", "$5 (US$)", "$5 or 6$"),
        *("Price ($) and cost ($)", "$HOME/$USER", "${A}_${B}", "$a->$b", "Cheap ($$) or dear ($$)", "$$ to $$$"),
        *("count(*), sum(*)", "src/**/*.py, lib/**/*.js", '"*" or "*"', "*args, **kwargs", "__init__.py", ".*a.*"),
        *(r"C:\work\.git\_old", r"\\server\share", r"\d+\.\d+", "[^a-z] [^1]", "<std::vector>", "a <br> tag"),
        *("****1234 and ****5678", "138****5678或139****1234", "**/node_modules/**", "* * * * * /bin/job", "42."),
        *("__post_init__, __slots__, __custom__()", "__dirname, __file__", "单价*数量*折扣"),
    ],
)
def test_plain_text_stays_as_it_was_written(text):
    assert drawn(text).text.strip() == text
    assert {tag.name for tag in drawn(text).body.find_all()} <= {"p", "br"}


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("请**“先付款”**再发货", "请<strong>“先付款”</strong>再发货"),
        ("**注意：**内容和**（甲）**乙", "<strong>注意：</strong>内容和<strong>（甲）</strong>乙"),
        ("**스크립트(script)**는", "<strong>스크립트(script)</strong>는"),
        ('使用**"x"**和**AI**技术', '使用<strong>"x"</strong>和<strong>AI</strong>技术'),
        ("删~~“旧”~~除", "删<s>“旧”</s>除"),
        ("这是*重点*。", "这是<em>重点</em>。"),
        ("**2*3*4** or **2**10 = 1024**", "<strong>2*3*4</strong> or <strong>2**10 = 1024</strong>"),
        ("**(1+r)**n = 2**", "<strong>(1+r)**n = 2</strong>"),
        ("*so 2*3 is 6*", "<em>so 2*3 is 6</em>"),
        ("*t*(29) = 2, *R*² of the *n*th", "<em>t</em>(29) = 2, <em>R</em>² of the <em>n</em>th"),
        ("*강조*는 *좋다* ✅*done*", "<em>강조</em>는 <em>좋다</em> ✅<em>done</em>"),
        ("*x*(2)*y*", "<em>x*(2)*y</em>"),
        ("**Card ****1234**", "<strong>Card ****1234</strong>"),
        ("**H**yper**T**ext", "<strong>H</strong>yper<strong>T</strong>ext"),
        ("**Note:**Pay **$4**/**$7**", "<strong>Note:</strong>Pay <strong>$4</strong>/<strong>$7</strong>"),
        ("the *x* axis, (_so_) a *Homo*-like", "the <em>x</em> axis, (<em>so</em>) a <em>Homo</em>-like"),
        ("***both*** **a *b***", "<em><strong>both</strong></em> <strong>a <em>b</em></strong>"),
        ("__bold__ **_both_** snake_case_name", "<strong>bold</strong> <strong><em>both</em></strong> snake_case_name"),
        ("H<sub>2</sub>O, 10<sup>*n*</sup>", "H<sub>2</sub>O, 10<sup><em>n</em></sup>"),
        (r"\*a\* \[1\] \(see the note\)", "*a* [1] (see the note)"),
    ],
)
def test_marks_hold_in_every_script(text, html):
    assert render(text) == f"<p>{html}</p>\n"


def test_a_word_of_one_letter_may_be_joined_to_bold_text():
    assert texts("و**المبلغ** ל**ישראל**", "strong") == ["المبلغ", "ישראל"]


NPV = "NPV\n=\n\\sum_t C_t\n- C_0"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Rate \(r\), \( a*b*c \).", [("r", False), ("a*b*c", False)]),
        (r"$\bar{x}_{a} + \bar{y}_{b}$", [(r"\bar{x}_{a} + \bar{y}_{b}", False)]),
        (r"For $4 and $7, the $n$th is $ x^2 $ or $\$5$.", [("n", False), ("x^2", False), (r"\$5", False)]),
        ("设$x$为$2x$，$`a|b`$", [("x", False), ("2x", False), ("a|b", False)]),
        (r"So $$x$$ and \[ a + b \].", [("x", True), ("a + b", True)]),
        (f"Before\n$$\n{NPV}\n$$\nAfter", [(NPV, True)]),
        (f"It is $$\n{NPV}\n$$ in all.", [(NPV, True)]),
        (f"\\[\n{NPV}\n\n+ 1 \\\\[2pt]\n\\]", [(f"{NPV}\n\n+ 1 \\\\[2pt]", True)]),
        ("1. Sum:\n   $$\n   a\n   - b\n   $$\n2. \\[\nc\n+ d\n\\]", [("a\n- b", True), ("c\n+ d", True)]),
        (
            "$$\nnet profit / sales\n$$\nSo \\(x\\)\n$$\ny\n$$",
            [("net profit / sales", True), ("x", False), ("y", True)],
        ),
        ("> $$\n> a\n> - b\n> $$", [("a\n- b", True)]),
        ("\\begin{align}\na &= b \\\\\n- c\n\\end{align}", [("\\begin{align}\na &= b \\\\\n- c\n\\end{align}", True)]),
        ("```math\na^2\n```\n\nEnd", [("a^2", True)]),
        ("| $|x|$ | b |\n|-|-|\n| $4 | $P(A|B) \\|y\\|$ |", [("|x|", False), (r"P(A|B) \|y\|", False)]),
        ("`$x$` and `$$`\n- b\n\n```\n$$\nx\n$$\n```", []),
        ("- Luigi: $$\n- Mario: $$", []),
    ],
)
def test_formulas_are_found_whole_also_while_they_stream(text, expected):
    assert formulas(render(text)) == expected
    for size in (1, 4, 9):
        assert formulas(shown(stream(f"{text}\n\n{'More words. ' * 20}\n", size))) == expected


def test_a_formula_that_was_cut_off_keeps_its_signs():
    assert drawn(f"$$\n{NPV}").text == f"$$\n{NPV}"


def test_a_table_keeps_every_cell():
    table = "| a | b |\n|:-:|--:|\n| one<br>two `<br>` | `x|y` |\n| 1 \\| 2 | 3 | 4 |\n| 5 |\n- After"
    assert texts(table, "td") == ["one\ntwo <br>", "x|y", "1 | 2", "3 | 4", "5", ""]
    assert len(drawn(table).select("td br")) == 1
    assert [cell["class"] for cell in drawn(table).select("th")] == [["align-center"], ["align-right"]]
    assert texts(table, "li") == ["After"]


def test_lists_and_headings_beside_figures_are_still_lists_and_headings():
    assert texts("Primes under 10\n- 2\n- 3\n\nSo:\n- x = 1\n- y = 2", "li") == ["2", "3", "x = 1", "y = 2"]
    assert texts("Title\n=====\n\n120\n---", "h1, h2") == ["Title"]


def test_a_list_keeps_its_numbers():
    assert [item.get("value") for item in drawn("3. a\n2. b\n7. c\n8. d").select("li")] == [None, "2", "7", None]
    assert not drawn("1. a\n1. b").select("[value]")


def test_nothing_is_lost_from_a_deep_list_or_the_title_of_a_fence():
    for depth in (12, 40):
        assert "last" in render("".join(f"{'  ' * level}- item\n" for level in range(depth)) + f"{'  ' * depth}- last")
    assert texts('```python title="a.py"\nx\n```', ".code-head span") == ['python title="a.py"']


def test_footnotes_and_listed_sources_are_shown_even_if_nothing_cites_them():
    text = "Ten[^b] *so*[^a].\n\n[^a]: First\n[^b]: Second\n[^c]: Third\n\n[4]: https://far.example/x 'Fourth'"
    assert texts(text, "sup") == ["[2]", "[1]"]
    assert texts(text, ".footnote") == ["[1]First", "[2]Second", "[3]Third", "[4] https://far.example/x Fourth"]
    assert texts(text, "em") == ["so"]


@pytest.mark.parametrize("text", ["> [!WARNING]\n> Hot", "> [!warning] Hot", "> [!WARNING]\n>\n> Hot"])
def test_an_alert_has_a_title_and_no_marker(text):
    assert texts(text, ".callout-warning") == ["Warning\nHot"]


def test_a_block_runs_the_way_of_most_of_its_words():
    text = "Summary: هذا ملخص قصير.\n\nThe word שלום means peace.\n\n- API: واجهة برمجة `a b c`"
    assert [block["dir"] for block in drawn(text).select("p, ul")] == ["rtl", "ltr", "rtl"]
    assert re.findall('dir="(...)"', shown(stream("Summary: هذا ملخص قصير", 3))) == ["rtl"]


@pytest.mark.parametrize("line", ["So $x_1$ is \\(y\\).\n\n", "$$\na\n- b\n$$\n", "$$ a\n", "\\[\n\n", "See[^1]. "])
def test_what_a_draft_of_formulas_sends_grows_in_step_with_its_text(line):
    def sent(lines):
        return sum(len(str(patch)) for patch in stream(line * lines, 25))

    assert sent(1200) < 5 * sent(300)
