"""The recipe for a new team type, as the docs give it, followed in a copy of the source."""

import re
import shutil
import sys
import textwrap
from pathlib import Path

from tests.access.visiting import browser_of
from tests.support.site import Site

ROOT = Path(__file__).parents[2]


def test_one_module_and_one_line_add_a_team_type(tmp_path, provider):
    source = tmp_path / "source"
    for name in ("orchestration", "teamsite", "templates", "static"):
        shutil.copytree(ROOT / name, source / name)
    shutil.copy(ROOT / "manage.py", source)
    recipe = (ROOT / "docs/architecture.md").read_text().partition("## Add a team type")[2]
    patterns = source / "orchestration/engine/patterns"
    (patterns / "debate.py").write_text(textwrap.dedent(re.search(r"```python\n(.*?) *```", recipe, re.S)[1]))
    registry = (patterns / "__init__.py").read_text().replace("Magentic()", "Magentic(), Debate()")
    (patterns / "__init__.py").write_text(registry.replace("from .base", "from .debate import Debate\nfrom .base"))

    site = Site(tmp_path, program=(sys.executable, source / "manage.py"))
    try:
        site.serve().with_new_admin()
        model = site.create("/llm-configurations", name="Model", base_url=provider.url, model="mock")["id"]
        agents = [site.create("/agents", name=name, llm_configuration_id=model) for name in ("For", "Against", "Judge")]
        members = [{"agent_id": agent["id"]} for agent in agents]
        team = site.create("/teams", name="Court", team_type="debate", members=members)
        provider.script("1", "2", "3", "4", "The verdict")
        chat = site.create("/conversations", team_id=team["id"])
        run = site.create(f"/conversations/{chat['id']}/messages", text="Should we?")
        assert site.api.get(f"/runs/{run['id']}", params={"wait": 60}).json()["output"] == "The verdict"

        exported = site.api.get(f"/teams/{team['id']}/export").content
        assert site.api.post("/teams/import", content=exported).json()["team_type"] == "debate"
        assert site.api.get(f"/teams/{team['id']}/check").json()["model_calls"] == {"least": 5, "most": 5}
        pages = browser_of(site, site.user)
        for page in (f"/teams/{team['id']}/", f"/conversations/{chat['id']}/", f"/comparisons/new/?team={team['id']}"):
            assert "Debate" in pages.get(page).text, page
    finally:
        site.close()


def test_every_file_that_the_architecture_page_names_is_there():
    named = set(re.findall(r"`([\w/]+/(?:\w+\.(?:py|md))?)`", (ROOT / "docs/architecture.md").read_text()))
    assert len(named) > 40
    missing = {path for path in named if not (ROOT / path).exists() and not (ROOT / "orchestration" / path).exists()}
    assert missing == {"node/NAME/"}
