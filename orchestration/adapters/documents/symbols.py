"""Symbol fonts draw other signs than their letters: in Symbol, “5 mm” can be 5 μm."""

_SYMBOL = dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾", 0x20))
_SYMBOL |= enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x61)
_SYMBOL |= enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xA0)
_WINGDINGS = dict(
    zip(b" JKLlnopqrx\xa7\xa8\xd8\xdf\xe0\xe7\xe8\xfb\xfc\xfd\xfe", " ☺😐☹●■☐☐☐☐☒▪☐➢←→←→✗✓☒☑", strict=True)
)
_WINGDINGS_2 = dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True))
_FONTS = {"symbol": _SYMBOL, "wingdings": _WINGDINGS, "wingdings 2": _WINGDINGS_2, "wingdings 3": {}, "webdings": {}}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def in_font(text: str, font: str) -> str:
    """Such a font's signs are stored as bytes, or as the same bytes after U+F000."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text
    return "".join(signs.get(ord(sign) & 0xFF, "[Symbol]") if ord(sign) >> 8 in (0, 0xF0) else sign for sign in text)
