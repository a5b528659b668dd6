import pytest

from board.coding.models import Repository, Worktree
from board.coding.repositories.forms import RepositoryForm
from tests.factories import UserFactory
from tests.support.coding import GIT
from tests.support.work import work

EDIT = "/repositories/app/edit/"
ADMIN = "/admin/board/repository/"


def shown(response):
    """What the page's form would send as it is."""
    form = (
        response.context["adminform"].form if "/admin/" in response.request["PATH_INFO"] else None
    )
    return {each.name: each.value() or "" for each in form or response.context["form"]}


def test_registering_takes_the_suggestions_and_tries_them(admin_client, bench):
    bench.write("Makefile", "test:\n\t@printf '\\033[31m<b>No good</b>'; false\n")
    bench.sh(f"git add -A && {GIT} commit -qm Make")
    url = f"/repositories/new/git/?path={bench.root}"
    typed = shown(admin_client.get(url)) | {"sandbox": "off"}
    assert (typed["name"], typed["verify"]) == ("work", "make test")
    assert "It waits for a worker" in admin_client.post(url, typed, follow=True).text
    work()
    page = admin_client.get("/repositories/work/").text
    assert "The base does not pass" in page
    assert "<pre>&lt;b&gt;No good" in page
    assert "trial failed" in admin_client.get("/repositories/").text
    assert "is registered already" in admin_client.post(url, typed).text
    assert Repository.objects.count() == 1
    assert "<h1>営業</h1>" in admin_client.post(url, typed | {"name": "営業"}, follow=True).text


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("\ufeffnpm ci\r\n\r\n# then\r\n$ echo 'a b'", [["npm", "ci"], ["echo", "a b"]]),
        ("CI=1 npm test", [["env", "CI=1", "npm", "test"]]),
        ("sh -c 'a && b'", [["sh", "-c", "a && b"]]),
        ("true\n\nnpm ci && npm test", "Line 3: No shell reads this."),
        ("cd web", "Line 1: No shell reads this."),
        ("echo 'a", "Line 1: A quote is not closed"),
        ("pytest -k “not slow”", "Line 1: It has curly quotes."),
        ("git push", "Command 1: A run never does `git push`"),
        ("x" * 100_001, "This is over 100,000 characters."),
    ],
    ids=lambda value: str(value)[:20],
)
def test_commands_are_typed_as_lines(bench, typed, read):
    form = RepositoryForm({"name": "a", "path": bench.root, "verify": typed, "sandbox": "off"})
    if isinstance(read, str):
        assert form.errors["verify"][0].startswith(read)
    else:
        assert form.is_valid()
        assert form.instance.verify == read


@pytest.mark.parametrize("url", [EDIT, f"{ADMIN}app/change/"])
def test_an_edit_keeps_what_was_not_touched_and_warns_of_anothers(admin_client, night, url):
    before = night.configure(setup=[["echo", "it's", "a b", ""]], protected=["README"])
    typed = shown(admin_client.get(url))
    night.configure(name="Theirs", max_cycles=2)
    stale = admin_client.post(url, typed | {"name": "Mine"})
    assert "Someone else changed this to “Theirs”" in stale.text
    assert admin_client.post(url, shown(stale)).status_code == 302
    assert night.api.get("repositories/app/") == before | {"name": "Mine", "max_cycles": 2}
    assert night.api.get("repositories/app/trial/")["status"] == "pending"


def test_deleting_says_what_holds_it_and_loses_no_work(admin_client, night, bench):
    card = night.card("echo four >> src/app.txt")
    page = admin_client.get(f"{ADMIN}app/delete/").text
    assert "used by 1 card and 1 worktree" in page
    assert 'href="/repositories/app/#delete"' in page
    assert "permission" not in page
    assert "Detach its cards and delete" in admin_client.get("/repositories/app/").text
    assert night.api.delete("repositories/app/", 409)["cards"] == [card.id]
    refusal = night.api.delete("repositories/app/?detach=true", 409)
    assert (refusal["code"], card["repository"]) == ("changes_not_taken", "app")

    night.api.send("GET", f"{night.path(card)}patch/").getvalue()
    night.api.post("repositories/app/trial/", expect=202)
    night.api.delete("repositories/app/?detach=true")
    work()
    assert (card["repository"], Worktree.objects.count()) == (None, 0)
    assert (bench.root / "README").exists()


def test_a_viewer_reads_it_and_is_offered_nothing(client, night):
    client.force_login(UserFactory(role="viewer"))
    assert client.get(f"{ADMIN}app/change/").status_code == 200
    page = client.get("/repositories/app/").text
    assert "It has not been tried." in page
    assert "data-api" not in page


def test_the_admin_tries_and_deletes_one_that_nothing_holds(admin_client, night):
    admin_client.post(ADMIN, {"action": "try_on_base", "_selected_action": "app"})
    work()
    assert ">succeeded</a>" in admin_client.get(ADMIN).text
    admin_client.post(f"{ADMIN}app/delete/", {"post": "yes"})
    assert not Repository.objects.exists()
