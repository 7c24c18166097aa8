"""`make wheel-check` runs this apart from the suite, since it installs packages."""

import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def test_the_wheel_does_the_main_job_outside_the_checkout(tmp_path, new_site, start_run):
    uv("build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    wheel = next(tmp_path.glob("*.whl"))
    uv("pip", "install", "--python", tmp_path / "venv", "--constraint", CHECKOUT / "requirements.txt", wheel)

    site = new_site(program=[tmp_path / "venv" / "bin" / "teamsite"], PYTHONPATH="").serve().with_new_admin()
    assert site.api.get(start_run(site), params={"wait": 60}).json()["status"] == "completed"
    browser = site.client(cookies={"teamsite_session": site.user.session}, follow_redirects=True)
    for path in ("/", "/teams/", "/gallery/", "/status/", "/api/v1/docs"):
        page = browser.get(path)
        assert page.status_code == 200, path
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert assets
        assert [asset for asset in assets if browser.get(asset).status_code != 200] == []
