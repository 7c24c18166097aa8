"""Reads a page's forms as a browser would send them."""

from bs4 import BeautifulSoup


def fields(response, selector="form[data-editor]"):
    """Each name with its list of values; nothing if the page has no such form."""
    form = BeautifulSoup(response.text, "html.parser").select_one(selector)
    sent = {}
    for control in form.select("[name]:is(input, select, textarea):not([type=file], [disabled])") if form else ():
        if control.get("type") not in ("radio", "checkbox") or control.has_attr("checked"):
            sent.setdefault(control["name"], []).append(_value(control))
    return sent


def _value(control):
    if control.name == "select":
        return (control.select_one("[selected]") or control.option)["value"]
    if control.name == "textarea":
        return control.text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")
    return control.get("value", "on" if control.has_attr("checked") else "")
