"""Cards with verified changes, on a small repository whose checks are shell scripts."""

from django.db import transaction

from board.coding.landing.destinations import note_pull_request
from board.coding.landing.models import Landing
from board.coding.landing.outcomes import record_landed
from kandev.connections.kinds.forge_pulls import PullRequest
from kandev.runs import ledger
from tests.support.coding import GIT

# Each `*.check` file in the tree is a test, so two changes can pass alone and fail together.
VERIFY = ["sh", "-c", 'for each in *.check; do [ ! -e "$each" ] || sh "$each" || exit; done']


@transaction.atomic
def hear_from_forge(card, state):
    """Records what a forge says of the card's pull request, for tests of the pages alone."""
    landing = Landing.objects.filter(card_id=card.id).first()
    url = f"https://forge.example/acme/app/pulls/{card.id}"
    note_pull_request(landing, PullRequest(number=card.id, url=url, state=state, head=""))
    if landing.run.is_live:
        ledger.succeed(landing.run)
    record_landed(landing)


class Morning:
    """`finish` waits until no work is left: it does the work itself, or lets a worker."""

    def __init__(self, api, bench, finish, **repository):
        self.api, self.bench, self.finish = api, bench, finish
        agent = {"executor": "claude", "executor_config": bench.config_of("claude")}
        api.create("teammates/", {"id": "coder", **agent})
        fields = {"path": str(bench.root), "verify": [VERIFY], "sandbox": "off", **repository}
        api.create("repositories/", {"id": "app", **fields})

    def configure(self, **fields):
        self.api.patch("repositories/app/", fields)

    def card(self, script="echo four >> src/app.txt", title="Count to four", **fields):
        """A card that rests in review, verified."""
        self.bench.will(script)
        fields = {"repository": "app", "assignee": "coder", "step": "in_progress", **fields}
        card = self.api.add_card(title, **fields)
        self.finish()
        assert card["step"] == "in_review", card.read()
        return card

    def land(self, card):
        assert card.post("land", expect=202)["landing"]["status"] == "queued"
        self.finish()
        return card["landing"]

    def coding_runs(self, card):
        ids = [run["id"] for run in card.runs if run["kind"] == "coding"]
        return [self.api.get(f"coding-runs/{each}/") for each in ids]

    def git(self, words):
        return self.bench.sh(f"{GIT} {words}").strip()

    def commit(self, script, title="Theirs"):
        self.bench.sh(f"{script} && git add -A && {GIT} commit -qm '{title}'")

    def titles(self, branch="main"):
        """Oldest first."""
        return self.git(f"log --reverse --format=%s {branch}").splitlines()

    def start_own_work(self):
        self.bench.sh(
            f"git branch mine && echo stashed > README && {GIT} stash -q && "
            "echo staged > src2/other.txt && git add src2 && echo edited >> src2/other.txt && "
            "echo untracked > notes"
        )

    def own_work(self):
        asked = ("status --porcelain", "diff", "diff --cached", "stash list --format=%H")
        branches = self.git("for-each-ref refs/heads/mine")
        return branches, [self.git(f"--no-optional-locks {each}") for each in asked]

    def leftovers(self):
        """Kandev's refs, its worktrees, and any lock in the repository."""
        worktrees = self.git("worktree list").splitlines()[1:]
        locks = [str(path) for path in (self.bench.root / ".git").rglob("*.lock")]
        return self.git("for-each-ref refs/kandev").splitlines() + worktrees + locks
