"""A repository's form, for the console and the admin. Commands and paths are typed as lines."""

import re
import shlex
from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from board.coding.models import Repository
from board.coding.schemas.plans import SHELL_OPERATORS
from kandev.agents.models import Teammate
from kandev.api.fields import id_for
from kandev.connections.models import Connection
from kandev.edits.forms import MergingForm

MAX_LENGTH = 100_000
SETTINGS = (
    *("name", "path", "base", "folder", "setup", "copy", "verify", "protected"),
    *("max_cycles", "reviewer", "sandbox", "network", "land", "connection", "opens_pull_requests"),
)
CODE = {"class": "code", "autocapitalize": "off", "spellcheck": "false"}

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Lines(forms.Field):
    """A list, with one entry on each line."""

    def __init__(self, *, example: str, **options: Any) -> None:
        widget = forms.Textarea({"rows": 2, "placeholder": f"Such as: {example}", **CODE})
        super().__init__(required=False, widget=widget, **options)

    read: Callable[[str], Any] = staticmethod(str)
    write: Callable[[Any], str] = staticmethod(str)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(self.write, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[Any]:
        if len(text := value or "") > MAX_LENGTH:
            raise ValidationError(f"This is over {MAX_LENGTH:,} characters.")
        entries = []
        for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
            try:
                if line.strip() and not line.lstrip().startswith("# "):
                    entries.append(self.read(line.strip()))
            except ValueError as error:
                raise ValidationError(f"Line {number}: {error}") from None
        return entries


def read_command(line: str) -> list[str]:
    """Splits a line as a shell would, and refuses what only a shell could do."""
    try:
        words = shlex.split(line.removeprefix("$ ").replace("\xa0", " "))
    except ValueError:
        raise ValueError("A quote is not closed, or the line ends in a backslash.") from None
    if any(word.startswith(("\u201c", "\u2018")) for word in words):
        raise ValueError("It has curly quotes. Type straight ones.")
    operators = SHELL_OPERATORS - {";"} if words[0] == "find" else SHELL_OPERATORS
    if operators.intersection(words) or words[0] in ("cd", "source", ".", "export"):
        raise ValueError(
            "No shell reads this. Put each program on a line of its own, or write sh -c '…'."
        )
    return ["env", *words] if _ASSIGNMENT.match(words[0]) else words


class Commands(Lines):
    read = staticmethod(read_command)
    write = staticmethod(shlex.join)


class RepositoryForm(MergingForm[Repository]):
    setup = Commands(
        label="Set-up",
        example="npm ci",
        help_text="Commands that make a new worktree ready to work in, one on each line.",
    )
    verify = Commands(
        label="Verification",
        example="npm test",
        help_text="Commands that every change must pass, one on each line. With any, a card runs "
        "by itself from its title.",
    )
    copy = Lines(
        label="Files to copy",
        example=".env",
        help_text="Ignored files that a new worktree needs, one on each line. Agents can read "
        "them. They never reach a diff.",
    )
    protected = Lines(
        label="Protected paths",
        example=".github",
        help_text="Files and folders that no agent may change, one on each line.",
    )
    sandbox = forms.ChoiceField(
        required=False,
        choices=[("", "On, if this machine can"), ("on", "On"), ("off", "Off")],
        help_text="Confines agents, set-up and verification to the card's worktree.",
    )
    land = forms.ChoiceField(
        label="Land by",
        required=False,
        choices=[
            ("merge", "Merging into the base"),
            ("branch", "Leaving a branch"),
            ("pull_request", "Opening a pull request"),
        ],
    )

    class Meta:
        model = Repository
        fields = SETTINGS
        labels = {
            "base": "Base branch",
            "max_cycles": "Most turns for a request",
            "network": "The sandbox has the network",
            "connection": "Forge",
            "opens_pull_requests": "Open pull requests for verified cards without asking",
        }
        help_texts = {
            "base": "Cards start from it, and land on it.",
            "folder": "In a monorepo, the subfolder in which agents and commands work.",
            "max_cycles": "A failing command goes back to the agent until these are used.",
            "network": "",
            "opens_pull_requests": "",
        }
        widgets = {
            "path": forms.TextInput(CODE),
            "base": forms.TextInput({"placeholder": "The one checked out", **CODE}),
            "folder": forms.TextInput({"placeholder": "The root", **CODE}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"label_suffix": "", **kwargs})
        self.is_new = self.instance._state.adding
        if "reviewer" not in self.fields:  # the admin's page for those who only read
            return
        self._offer("reviewer", Teammate.objects.filter(executor=""))
        self._offer("connection", Connection.objects.filter(kind="forge"))
        self.fields["max_cycles"].required = False
        if "path" in self.fields and not self.is_new and self.instance.worktrees.exists():
            self.fields["path"].disabled = True
            self.fields["path"].help_text = "It is fixed while cards have worktrees of it."

    def clean_land(self) -> str:
        return str(self.cleaned_data["land"] or self.instance.land)

    def clean_max_cycles(self) -> int:
        given = self.cleaned_data["max_cycles"]
        return int(self.instance.max_cycles if given is None else given)

    def _offer(self, name: str, choices: Any) -> None:
        field: Any = self.fields[name]
        field.queryset, field.empty_label = choices, "None"


class NewRepositoryForm(RepositoryForm):
    """The console's, which makes the id from the name."""

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        self.instance.pk = id_for(Repository, name)
        if Repository.objects.filter(pk=self.instance.pk).exists():
            raise ValidationError("A repository of this name is registered already.")
        return name


class PlaceForm(forms.ModelForm[Repository]):
    """Where to read suggestions from."""

    class Meta:
        model = Repository
        fields = ("path", "base", "folder")
