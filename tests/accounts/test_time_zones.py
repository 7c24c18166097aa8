from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from orchestration.models import ApiToken, ModelCall, User
from tests.support.provider import calls


# At any hour, the date in one of these is not UTC's.
@pytest.mark.parametrize("name", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_models_the_clock_and_usage_go_by_the_persons_day(api, worker, provider, name):
    User.objects.update(time_zone=name)
    zone = ZoneInfo(name)
    provider.script(calls("current_time"), "Done")
    before = datetime.now(zone).date()
    api.ask(api.make_team(provider, "sequential", {"name": "Ana", "tools": ["current_time"]}))
    today = datetime.now(zone).date()
    assert any(f"{day:%A}, {day.day} {day:%B %Y}" in provider.requests[0].system for day in (before, today))
    assert f"{datetime.now(zone):%:z} ({name})" in provider.requests[1].last

    midnight = datetime.combine(today, time(), zone)
    for call, minutes in zip(ModelCall.objects.all(), (-1, 1), strict=True):
        ModelCall.objects.filter(pk=call.pk).update(started_at=midnight + timedelta(minutes=minutes))
    used = {day["day"]: day["usage"]["model_calls"] for day in api.get("/usage", days=3).json()["days"]}
    assert (used[str(today - timedelta(1))], used[str(today)]) == (1, 1)


def test_the_zone_comes_from_the_browser_until_the_person_chooses(site, open_page):
    with site.database():
        ApiToken.objects.filter(user=site.user.pk).update(created_at=datetime(2026, 3, 1, 20, tzinfo=UTC))
    page = open_page(site, site.user, timezone_id="Pacific/Auckland")
    page.goto("/account/")
    page.goto("/tokens/")
    assert "created 2 Mar 2026" in page.inner_text("main")

    page.goto("/account/")
    assert page.get_by_label("Time zone").input_value() == "Pacific/Auckland"
    page.get_by_label("Time zone").select_option("America/New_York")
    page.get_by_role("button", name="Save time zone").click()
    page.get_by_text("Time zone saved.").wait_for()
    page.goto("/tokens/")
    assert "created 1 Mar 2026" in page.inner_text("main")


def test_a_zone_that_does_not_exist_is_never_stored(client, user):
    client.force_login(user)
    client.cookies["time_zone"] = "Etc/Unknown"
    page = client.post("/account/time-zone/", {"time_zone": "Mars/Olympus"}, follow=True)
    assert "There is no time zone “Mars/Olympus”" in page.text
    assert User.objects.get().time_zone == ""
