import json
import subprocess
from contextlib import suppress

import pytest
from django.db import connection
from django.test import Client

from board.models import Card
from kandev.models import Token
from tests.support.main_job import do_the_main_job
from tests.support.server import Kandev

NOTE = "x" * 9_000


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.processes
def test_a_full_disk_fails_a_write_cleanly_and_all_goes_on_with_room(
    small_disk, tmp_path, stand_in
):
    model = {"KANDEV_MODEL": "openai:stand-in", "KANDEV_MODEL_URL": stand_in.url}
    with Kandev(tmp_path / "home", KANDEV_HOME=str(small_disk / "home"), **model) as kandev:
        api = kandev.up()
        with suppress(OSError):
            (small_disk / "ballast").write_bytes(bytes(17 * 2**20))
        saved = 0  # SQLite first fills the room that its files already have
        card = {"title": "One more", "note": NOTE, "reviewers": ["operator"]}
        while (response := api.send("POST", "cards/", card)).status_code == 201:
            saved += 1
        assert (response.status_code, response.json()["code"]) == (507, "disk_full")
        checks = json.loads(kandev.command("doctor", "--json", expect=1).stdout)["checks"]
        assert checks["disk"]["status"] == "fault"
        (small_disk / "backup").touch()
        assert "disk is full" in kandev.command("backup", small_disk / "backup", expect=1).stderr
        assert sorted(each.name for each in small_disk.iterdir()) == ["backup", "ballast", "home"]

        def stored():
            return [(each["note"], each["reviewers"]) for each in api.list("cards/?limit=1000")]

        assert stored() == [(NOTE, ["operator"])] * saved
        (small_disk / "ballast").unlink()
        api.create("cards/", card)
        assert stored() == [(NOTE, ["operator"])] * (saved + 1)
        do_the_main_job(api, stand_in)


def test_a_database_that_cannot_grow_is_told_as_a_full_disk(transactional_db, operator):
    if connection.vendor != "sqlite":
        pytest.skip("needs SQLite")
    headers = {"Authorization": f"Bearer {Token.issue(operator)}"}
    client, card = Client(False, False, headers=headers), {"title": "One more", "note": NOTE}
    connection.connection.execute("VACUUM")
    connection.connection.execute("PRAGMA max_page_count = 1")  # that is, as many as it has
    try:
        response = client.post("/api/v1/cards/", card, "application/json")
    finally:
        connection.close()
    assert (response.status_code, response.json()["code"]) == (507, "disk_full")
    assert not Card.objects.exists()
    assert client.post("/api/v1/cards/", card, "application/json").status_code == 201
