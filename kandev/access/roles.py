"""Who may do what: three groups, and the limits of an agent's token."""

from dataclasses import dataclass

from django.contrib.auth.models import Group, Permission, User

from kandev.exceptions import Forbidden

FIRST_OPERATOR = "operator"
RUN_PROGRAMS = "runs.run_programs"
MANAGE_PEOPLE = "kandev.manage_people"
ARM = "workflows.arm_workflow"

_WORK = ("board.card", "workflows.workflow")
_SETUP = (
    "agents.teammate",
    "agents.price",
    "board.repository",
    "connections.connection",
    "workflows.channel",
    "runs.budget",
    "runs.pause",
)
_RECORDS = (
    "board.codingrun",
    "board.message",
    "board.worktree",
    "workflows.workflowversion",
    "workflows.channelmessage",
    "workflows.delivery",
    "workflows.firing",
    "workflows.notification",
    "runs.question",
    "runs.run",
    "runs.runstep",
    "runs.runevent",
    "runs.usage",
)


def _permissions(models: tuple[str, ...], *verbs: str) -> set[str]:
    return {model.replace(".", f".{verb}_") for model in models for verb in verbs}


_VIEWER = _permissions(_WORK + _SETUP + _RECORDS, "view")
_MEMBER = (
    _VIEWER | _permissions(_WORK, "add", "change", "delete") | {"runs.add_run", "runs.change_run"}
)
_OPERATOR = (
    _MEMBER
    | _permissions(_SETUP, "add", "change", "delete")
    | _permissions(("kandev.token",), "view", "delete")
    | {MANAGE_PEOPLE, "kandev.view_auditentry"}
    | {"workflows.delete_channelmessage", "agents.change_provider", RUN_PROGRAMS, ARM}
)
ROLES = {"viewer": _VIEWER, "member": _MEMBER, "operator": _OPERATOR}


def sync_roles() -> None:
    """Give each group its permissions, keeping any that an administrator added."""
    by_name = {
        f"{permission.content_type.app_label}.{permission.codename}": permission
        for permission in Permission.objects.select_related("content_type")
    }
    for role, names in ROLES.items():
        group, _ = Group.objects.get_or_create(name=role)
        group.permissions.add(*(by_name[name] for name in names))


@dataclass(frozen=True)
class Actor:
    """Whoever asks for a write. With no user it is the command line, which may do anything."""

    user: User | None = None
    is_agent: bool = False
    token_id: int | None = None
    timezone: str = ""  # as their client gave it, and so unchecked

    @property
    def name(self) -> str:
        return self.user.username if self.user else FIRST_OPERATOR

    def require_person(self, deed: str) -> None:
        if self.is_agent:
            raise Forbidden("person_required", f"An agent's token cannot {deed}. Ask a person to.")

    def may(self, permission: str) -> bool:
        return self.user is None or self.user.has_perm(permission)

    def require(self, permission: str, deed: str) -> None:
        if not self.may(permission):
            raise Forbidden("permission_denied", f"Your role cannot {deed}. Ask an operator.")

    def has_charge_of(self, person: User) -> bool:
        """Whether the actor may manage `person`. Nobody may take over a more privileged account."""
        if self.user is None:
            return True
        is_above = person.is_superuser and not self.user.is_superuser
        needed = {MANAGE_PEOPLE, *person.get_all_permissions()}
        return not is_above and self.user.has_perms(needed)

    def require_charge_of(self, person: User) -> None:
        self.require_person("manage people")
        self.require(MANAGE_PEOPLE, "manage people")
        if not self.has_charge_of(person):
            message = f"{person} may do more than you may. Ask a superuser."
            raise Forbidden("permission_denied", message)


COMMAND_LINE = Actor()
