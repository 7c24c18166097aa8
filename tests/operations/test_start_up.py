import pytest
from django.core.management import get_commands
from django.db.migrations.recorder import MigrationRecorder

from orchestration.models import User
from tests.support.services import free_port


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_processes_that_start_together_share_one_key_one_schema_and_one_admin(new_site, request, database):
    url = request.getfixturevalue("postgresql").new_database() if database == "postgresql" else ""
    site = new_site(TEAMSITE_SECRET_KEY="", TEAMSITE_DATABASE_URL=url)
    starters = [site.spawn("token") for _ in range(3)]
    assert [starter.popen.wait(120) for starter in starters] == [0, 0, 0]
    assert (site.data_dir / "secret-key").stat().st_mode & 0o777 == 0o600
    with site.database():
        admin = User.objects.get()
        assert admin.is_staff
        assert admin.tokens.count() == 3


def test_a_database_from_a_newer_version_is_left_alone(new_site):
    site = new_site()
    site.command("token")
    with site.database():
        MigrationRecorder.Migration.objects.create(app="orchestration", name="9999_later")
    assert "newer Teamsite" in site.command("token", check=False).stderr


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("TEAMSITE_PUBLIC_URL", "teams.example.com"),
        ("TEAMSITE_DATABASE_URL", "mysql://localhost/teamsite"),
        ("TEAMSITE_DATABASE_URL", "postgresql://ana:hunter2@127.0.0.1:{closed_port}/teamsite"),
        ("TEAMSITE_REDIS_URL", "localhost:6379"),
        ("TEAMSITE_EMAIL_URL", "mail.example.com"),
        ("TEAMSITE_LOG_LEVEL", "chatty"),
        ("TEAMSITE_DATA_DIR", "/dev/null/teamsite"),
    ],
)
def test_a_wrong_variable_is_named_without_a_traceback(new_site, variable, value):
    refusal = new_site().command("token", check=False, **{variable: value.format(closed_port=free_port())})
    assert refusal.returncode == 1
    assert variable in refusal.stderr
    assert "Traceback" not in refusal.stderr
    assert "hunter2" not in refusal.stderr


def test_help_lists_real_commands_and_touches_nothing(new_site):
    site = new_site()
    listed = [line.split()[0] for line in site.command("--help").stdout.splitlines() if line.startswith("  ")]
    assert "serve" in listed
    assert {name.replace("-", "_") for name in listed} <= get_commands().keys()
    assert not site.data_dir.exists()


def test_behind_tls_the_deployment_check_is_clean(new_site):
    site = new_site(TEAMSITE_PUBLIC_URL="https://teams.example.com", TEAMSITE_SECRET_KEY="")
    assert "no issues" in site.command("check", "--deploy", "--fail-level", "WARNING").stdout
