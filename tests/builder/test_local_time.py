"""A new schedule is in the zone of the person who asked."""

import pytest

from tests.builder.test_local import judged
from tests.builder.test_local import model as local  # noqa: F401
from tests.factories import WorkflowFactory, digest, proposal
from tests.support.api import Api, CardHandle
from tests.support.work import work
from workflows.compiler.schedules import zone_in_words

MONDAYS = "A digest of finished cards every Monday at 9"


@pytest.fixture
def asking_from(client, member, settings):
    settings.KANDEV_TIMEZONE = "America/Chicago"
    client.force_login(member)

    def api_in(zone):
        headers = {"Time-Zone": zone} if zone else {}
        return Api(lambda *request: client.generic(*request, "application/json", headers=headers))

    return api_in


def answer(zone=None, **fields):
    graph = digest(**fields)
    graph["nodes"][0]["timezone"] = zone
    return proposal(graph)


def zone_of(card):
    return card["proposal"]["workflow"]["nodes"][0]["timezone"]


@pytest.mark.parametrize(
    ("header", "words", "models", "zone"),
    [
        ("Asia/Tokyo", "", None, "Asia/Tokyo"),
        ("Asia/Tokyo", "", "UTC", "Asia/Tokyo"),
        ("Asia/Tokyo", " UTC", "UTC", "UTC"),
        ("Asia/Tokyo", " Berlin time", "Europe/Berlin", "Europe/Berlin"),
        ("", "", None, "America/Chicago"),
        ("Etc/Unknown", "", None, "America/Chicago"),
    ],
)
def test_a_first_build_is_in_its_authors_zone(asking_from, model, header, words, models, zone):
    card = asking_from(header).add_card(MONDAYS + words, deliverable="workflow")
    model.reply(answer(models))
    card.through(asking_from("Africa/Lagos")).move("in_progress")
    work()
    assert zone_of(card) == zone
    assert "zone_missing" not in [each["code"] for each in card["proposal"]["mismatches"]]


@pytest.mark.parametrize(
    ("before", "zone"), [(None, "Asia/Tokyo"), ("0 9 * * 1", "America/Chicago")]
)
def test_only_a_revision_that_adds_a_schedule_takes_the_askers_zone(
    asking_from, model, before, zone
):
    WorkflowFactory(**digest(schedule=before))
    api = asking_from("Asia/Tokyo")
    model.reply(answer(schedule="0 9 * * 2"))
    made = api.post("workflows/weekly-digest/revise/", {"text": "every Tuesday at 9"}, 202)
    work()
    assert zone_of(CardHandle(api, made["id"])) == zone


def test_the_local_builder_says_the_askers_zone(asking_from, local, client):  # noqa: F811
    card = asking_from("America/New_York").add_card(MONDAYS, deliverable="workflow")
    local.reply(judged())
    card.move("in_progress")
    work()
    assert "Its schedule is in New York time." in client.get(f"/cards/{card.id}/").text
    for words, said in (
        ("make it Tuesday", "At 09:00 on Tuesday (America/New_York):"),
        ("only on demand", "On demand:"),
        ("every Friday", "At 09:00 on Friday (Asia/Tokyo):"),
    ):
        card.through(asking_from("Asia/Tokyo")).post("proposal/revise", {"text": words}, 202)
        work()
        assert card["proposal"]["summary"].startswith(said)


def test_a_zone_with_no_city_is_said_by_its_offset():
    assert [*map(zone_in_words, ("UTC", "Etc/UTC", "Etc/GMT-3"))] == ["UTC", "UTC", "UTC+3"]
