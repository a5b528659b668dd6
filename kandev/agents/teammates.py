from django.db import transaction

from kandev.access import audit
from kandev.access.roles import COMMAND_LINE, RUN_PROGRAMS, Actor
from kandev.agents import grants
from kandev.agents.models import DEFAULT_TEAMMATE, Teammate
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.specs import parse_spec, validate_spec
from kandev.db.locks import lock_until_commit
from kandev.edits.conflicts import lock_row
from kandev.exceptions import Conflict, Refusal

FIRST_TEAMMATES = {
    DEFAULT_TEAMMATE: "Does general work that no specialist fits.",
    "writer": "Writes and edits summaries, digests, announcements and documentation.",
    "researcher": "Gathers facts, compares options and reports what is known.",
    "engineer": "Designs, writes and reviews code, and triages bugs.",
}
SETTINGS = (
    *("tools", "max_calls", "model", "fallback_model"),
    *("name", "role", "executor", "executor_config"),
)


def seed_roster() -> None:
    tools = grants.board_tools()
    for slug, role in FIRST_TEAMMATES.items():
        defaults = {"name": slug.title(), "role": role, "tools": tools}
        Teammate.objects.get_or_create(id=slug, defaults=defaults)


@transaction.atomic
def save_teammate(teammate: Teammate, actor: Actor) -> None:
    """Adds or changes a teammate. One that becomes a coding agent loses its tools."""
    is_new = teammate._state.adding
    actor.require(f"agents.{'add' if is_new else 'change'}_teammate", "set up a teammate")
    stored = Teammate() if is_new else lock_row(teammate)
    if teammate.executor or teammate.executor_config or stored.executor:
        actor.require(RUN_PROGRAMS, "set up a coding agent")
    if set(teammate.tools) - set(stored.tools):
        actor.require_person("grant tools")
    if faults := faults_of(teammate, stored):
        raise Refusal("invalid", " ".join(faults.values()), fields=faults)
    teammate.tools = [] if teammate.executor else list(dict.fromkeys(teammate.tools))
    changes = _changes(stored, teammate)
    if is_new and _locked(teammate.pk):
        raise Conflict("id_taken", f"The id '{teammate.pk}' is taken. Choose another.")
    teammate.save()
    if is_new or changes:
        action = "added" if is_new else "changed"
        audit.record(actor, action, f"teammate {teammate.pk}", "; ".join(changes))


def faults_of(new: Teammate, stored: Teammate) -> dict[str, str]:
    """Returns what is wrong, by field. Only changes count, so a lost tool blocks no other edit."""
    faults: dict[str, str | None] = {
        field: _unknown_provider(getattr(new, field))
        for field in ("model", "fallback_model")
        if getattr(new, field) != getattr(stored, field)
    }
    if new.executor and new.tools and set(new.tools) != set(stored.tools):
        faults["tools"] = "A coding agent has tools of its own, and cannot be granted any."
    elif len(new.tools) > grants.MAX_TOOLS:
        faults["tools"] = f"A teammate can have at most {grants.MAX_TOOLS} tools."
    else:
        faults["tools"] = grants.why_not_granted([t for t in new.tools if t not in stored.tools])
    return {field: fault for field, fault in faults.items() if fault}


@transaction.atomic
def remove_teammate(teammate: Teammate, actor: Actor = COMMAND_LINE) -> None:
    """Deletes a teammate. The default one cannot be deleted, since it inherits the cards."""
    actor.require("agents.delete_teammate", "delete a teammate")
    _locked(teammate.pk)
    if teammate.pk == DEFAULT_TEAMMATE:
        raise Conflict(
            "default_teammate",
            f"'{DEFAULT_TEAMMATE}' takes the work that names nobody, so it cannot be deleted.",
        )
    audit.record(actor, "deleted", f"teammate {teammate.pk}")
    teammate.delete()


def models_in_use() -> set[str]:
    chosen = Teammate.objects.values_list("model", "fallback_model")
    return {current_provider().model, *(spec for specs in chosen for spec in specs)} - {""}


def has_default_model() -> bool:
    return parse_spec(current_provider().model).provider != "none"


def _locked(teammate_id: str) -> Teammate | None:
    lock_until_commit(f"agents.teammate.{teammate_id}")
    return Teammate.objects.filter(pk=teammate_id).first()


def _unknown_provider(spec: str) -> str | None:
    try:
        validate_spec(spec)
    except ValueError as error:
        return str(error)
    return None


def _changes(old: Teammate, new: Teammate) -> list[str]:
    """Describes each change. The role is too long to quote, and the config may hold secrets."""
    changes = []
    if granted := [name for name in new.tools if name not in old.tools]:
        changes.append(f"granted {', '.join(granted)}")
    if revoked := [name for name in old.tools if name not in new.tools]:
        changes.append(f"revoked {', '.join(revoked)}")
    for name in SETTINGS:
        if name != "tools" and (value := getattr(new, name)) != getattr(old, name):
            is_quoted = name not in ("role", "executor_config")
            changes.append(f"set {name} to {value or 'nothing'}" if is_quoted else f"set {name}")
    return changes
