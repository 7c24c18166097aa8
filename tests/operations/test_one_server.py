import pytest
from django.core.management import CommandError

from orchestration.management import locks
from tests.support.provider import Gate, says
from tests.support.services import free_port


def test_a_second_server_is_refused_and_a_crash_frees_the_folder(private_site, provider, start_run):
    site, gate = private_site, Gate()
    provider.script(says("One").held(gate))
    run = start_run(site)
    assert gate.reached.wait(60)

    second = site.command("serve", "--port", free_port(), check=False)

    assert second.returncode == 1
    assert f"Teamsite is running on this data folder ({site.data_dir})" in second.stderr
    assert "Traceback" not in second.stderr
    gate.release()
    assert (site.api.get(run, params={"wait": 60}).json()["status"], len(provider.requests)) == ("completed", 2)
    site.kill()
    assert site.serve().api.get(run).status_code == 200


@pytest.mark.django_db
@pytest.mark.parametrize("folder", ["the same", "another"])
def test_only_processes_with_redis_share_a_database(monkeypatch, settings, tmp_path, folder):
    monkeypatch.setattr(locks, "_PATIENCE_SECONDS", 0.01)

    def admits(alone):
        try:
            with locks.running(alone=alone, remedy=""):
                return True
        except CommandError:
            return False

    for first_is_alone in True, False:
        with locks.running(alone=first_is_alone, remedy=""):
            if folder == "another":
                settings.DATA_DIR = tmp_path / str(first_is_alone)
                settings.DATA_DIR.mkdir()
            assert (admits(alone=True), admits(alone=False)) == (False, not first_is_alone)
    assert admits(alone=True)
