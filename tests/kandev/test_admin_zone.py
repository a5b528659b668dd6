"""The admin shows and reads times in the reader's zone."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from kandev.runs.budgets.reservations import todays_calls
from tests.support.html_forms import Page

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cookie", "zone", "time"),
    [
        ("Asia/Calcutta", "Asia/Calcutta", "17:30:00"),  # as Chromium spells it
        ("Mars/Olympus", "Europe/London", "13:00:00"),
        ("Europe", "Europe/London", "13:00:00"),
    ],
)
def test_a_time_is_shown_and_read_in_one_zone(admin_client, member, settings, cookie, zone, time):
    settings.TIME_ZONE = "Europe/London"
    member.date_joined = NOON
    member.save()
    admin_client.cookies["kandev_zone"] = cookie
    page = Page(admin_client, admin_client.get(f"/admin/auth/user/{member.pk}/change/"))
    assert f"Times are in {zone}." in page.text
    assert page.values["date_joined_1"] == time
    del page.values["groups"], page.values["user_permissions"]
    page.fill({"date_joined_1": f"{time[:-1]}7"}).press("Save")
    member.refresh_from_db()
    assert (member.date_joined - NOON).total_seconds() == 7
    assert timezone.get_current_timezone_name() == "Europe/London"


def test_a_budgets_day_is_not_the_readers(db, clock):
    query = str(todays_calls("").query)
    with timezone.override("Asia/Kolkata"):
        assert str(todays_calls("").query) == query
