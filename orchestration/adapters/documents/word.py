import io

from .reading import Extracted, Unreadable


def extract(data: bytes) -> Extracted:
    """By way of HTML, because mammoth's own Markdown loses tables."""
    import mammoth
    from markdownify import markdownify

    without_data = mammoth.images.img_element(lambda image: {})
    html = mammoth.convert_to_html(io.BytesIO(data), convert_image=without_data).value
    text = markdownify(
        html,
        strip=["img"],
        heading_style="ATX",
        table_infer_header=True,
        escape_underscores=False,
        escape_asterisks=False,
        sup_symbol="^",
    )
    if not text.strip() and "<img" in html:
        raise Unreadable("It holds only pictures, so it is probably scanned. Attach them as images.")
    return Extracted(text)
