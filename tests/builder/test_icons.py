import re

from django.conf import settings

NAMED_IN_TEMPLATES = re.compile(r'(?:icon |icon_name=|nav_link "[^"]+" "[^"]+" )"([\w-]+)"')


def read(folder, pattern):
    return "\n".join(path.read_text() for path in (settings.ASSETS / folder).rglob(pattern))


def test_the_vendored_icons_are_those_in_use():
    vendored = {path.stem for path in (settings.ASSETS / "static/vendor/lucide").glob("*.svg")}
    named = set(NAMED_IN_TEMPLATES.findall(read("templates", "*.html")))
    code = read("orchestration/web", "*.py")
    assert named <= vendored
    assert [name for name in vendored - named if f'"{name}"' not in code] == []
