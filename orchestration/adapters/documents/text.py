from .reading import Extracted, Source, Unreadable

UNKNOWN_KIND = "It is not a kind of file that can be read. Use text, Markdown, CSV, JSON, PDF, Word, Excel or an image."


def decoded(data: bytes, charset: str = "") -> str:
    import chardet

    encoding = charset or chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"]
    if not encoding:
        raise Unreadable(UNKNOWN_KIND)
    return data.decode(encoding, errors="replace")


def web_page(data: bytes, source: Source) -> Extracted:
    """The main content as Markdown, without menus and footers."""
    import trafilatura

    page = trafilatura.load_html(decoded(data, source.charset))
    title = "" if page is None else " ".join(page.findtext(".//title", "").split())
    content = trafilatura.extract(page, source.url, output_format="markdown", include_links=True, favor_recall=True)
    if not content:
        raise Unreadable("It holds no readable text. It may need JavaScript or a sign-in.")
    return Extracted(f"Title: {title}\n\n{content}" if title else content)
