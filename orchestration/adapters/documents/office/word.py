"""Word documents, with tracked changes read as accepted."""

from .. import markdown, symbols
from ..omissions import Omissions
from ..package import Element, Package, attribute, every, link_id, make, replace, tag
from ..reading import ReadInner
from . import convert, drawings

_HEIGHTS = {"superscript": markdown.RAISED, "subscript": markdown.LOWERED}


def extract(package: Package, omissions: Omissions, read_inner: ReadInner) -> str:
    main = package.main_part
    styles = {
        attribute(style, "styleId"): style
        for part in package.linked(main, "styles")
        for style in every(package.xml(part), "style")
    }

    def prepared(part: str, *, in_margin: bool = False) -> Element:
        root = package.xml(part)
        drawings.choose_alternatives(root)
        _accept_changes(root)
        _spell_out_runs(root, styles)
        _spell_out_fields(root)
        for drawing in reversed(every(root, "drawing", "pict", "object")):
            _replace_drawing(drawing, drawings.described(drawing, package, part, omissions, decorative=in_margin))
        for chunk in every(root, "altChunk"):
            inserted = package.target(part, link_id(chunk))
            text = read_inner(package.open(inserted).read() if inserted in package else b"", inserted)
            lines = (piece for line in text.splitlines() for piece in (_text(chunk, line), make(chunk, "br")))
            replace(chunk, make(chunk, "p", make(chunk, "r", *lines)))
        return root

    def margin(kind: str) -> list[str]:
        return [line for part in package.linked(main, kind) for line in drawings.lines(prepared(part, in_margin=True))]

    stories = [prepared(part) for part in (main, *package.linked(main, "footnotes", "endnotes"))]
    comments = [each for part in package.linked(main, "comments") for each in every(prepared(part), "comment")]
    _place_comments(stories, comments)
    saved = package.saved()
    for equation in (each for root in stories for each in every(root, "oMath")):
        # As LaTeX its signs are no longer side by side, so it would seem lost.
        replace(equation)
    body = convert.to_markdown(saved, "docx", (line for root in stories for line in drawings.lines(root)))
    return markdown.with_margins(body, margin("header"), margin("footer"))


def _run(beside: Element, text: str) -> Element:
    return make(beside, "r", _text(beside, text))


def _text(beside: Element, text: str) -> Element:
    element = make(beside, "t", text=text)
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return element


def _is_on(setting: Element | None) -> bool:
    return setting is not None and attribute(setting) not in ("0", "false", "off")


def _accept_changes(root: Element) -> None:
    for change in every(root, "rPrChange", "pPrChange"):
        replace(change)
    for deletion in every(root, "del", "moveFrom"):
        holder = deletion.getparent()
        replace(deletion)
        if tag(holder) == "trPr":
            replace(holder.getparent())
        elif tag(holder) == "rPr" and tag(holder.getparent()) == "pPr":
            holder.getparent().getparent().set("joins-next", "")
    for control in every(root, "sdt"):
        replace(control, *control.iterfind("{*}sdtContent/*"))
    for paragraph in root.findall(".//*[@joins-next]"):
        _join_next(paragraph)


def _join_next(paragraph: Element) -> None:
    if (following := paragraph.getnext()) is not None and tag(following) == "p":
        start = int(following.find("{*}pPr") is not None)
        following[start:start] = [child for child in paragraph if tag(child) != "pPr"]
        replace(paragraph)


def _spell_out_runs(root: Element, styles: dict[str, Element]) -> None:
    for sign in every(root, "sym", "noBreakHyphen"):
        code = attribute(sign, "char")
        replace(sign, _text(sign, symbols.in_font(chr(int(code, 16)), attribute(sign, "font")) if code else "-"))
    for run in root.iterfind(".//{*}r[{*}rPr]"):
        if not any(tag(outer) == "oMath" for outer in run.iterancestors()):
            _spell_out_effects(run, styles.get(attribute(run.find("{*}rPr/{*}rStyle"))))
    for ruby in every(root, "ruby"):
        base, reading = ("".join(drawings.lines(ruby.find(f"{{*}}{name}"))) for name in ("rubyBase", "rt"))
        replace(ruby, _text(ruby, f"{base}({reading})"))


def _spell_out_effects(run: Element, style: Element | None) -> None:
    def setting(name: str) -> Element | None:
        own = run.find(f"{{*}}rPr/{{*}}{name}")
        return own if own is not None or style is None else style.find(f"{{*}}rPr/{{*}}{name}")

    rise = attribute(setting("position"))
    moved_up = markdown.RAISED if rise.isdecimal() and int(rise) >= markdown.LEAST_RISE else str
    for piece in run.iterfind("{*}t"):
        text = symbols.in_font(piece.text or "", attribute(setting("rFonts"), "ascii"))
        text = _HEIGHTS.get(attribute(setting("vertAlign")), moved_up)(text)
        piece.text = markdown.HIDDEN(text) if _is_on(setting("vanish")) else text


def _spell_out_fields(root: Element) -> None:
    """A form's tick or choice is in the field's settings, and not in its text."""
    for field in every(root, "checkBox", "ddList"):
        settings = {tag(setting): setting for setting in field}
        if tag(field) == "checkBox":
            text = markdown.box(_is_on(settings.get("checked", settings.get("default"))))
        else:
            chosen = int(attribute(settings.get("result", settings.get("default"))) or 0)
            text = "".join(map(attribute, every(field, "listEntry")[chosen : chosen + 1]))
        if (run := next(field.iterancestors("{*}r"), None)) is not None:
            run.addprevious(_run(run, text))


def _replace_drawing(drawing: Element, description: str) -> None:
    replace(drawing, _text(drawing, description), make(drawing, "pict", *every(drawing, "txbxContent")))


def _place_comments(stories: list[Element], comments: list[Element]) -> None:
    texts = {
        attribute(each, "id"): markdown.comment(attribute(each, "author"), " ".join(drawings.lines(each)))
        for each in comments
    }
    for story in stories:
        for reference in every(story, "commentReference"):
            replace(reference, _text(reference, texts.pop(attribute(reference, "id"), "")))
    for body in every(stories[0], "body"):
        body.extend(make(body, "p", _run(body, unplaced)) for unplaced in texts.values())
