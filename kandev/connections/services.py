"""Writes and tests connections. Saving may call a server, so never do it inside a transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from kandev.access import audit
from kandev.access.roles import RUN_PROGRAMS, Actor
from kandev.connections.models import Connection
from kandev.connections.redaction import shown_config
from kandev.connections.registry import KINDS
from kandev.connections.tools import OfferedTool, Reading, ToolError
from kandev.connections.usage import uses_of
from kandev.connections.validation import Invalid, checked_config, checked_kind, checked_secret
from kandev.edits.conflicts import Values, check_row, values_of
from kandev.exceptions import Conflict, Gone, Refusal

CHANGE = "connections.change_connection"


class SourceFailed(Refusal):
    status = 424


def create_connection(
    actor: Actor, *, id: str, kind: str, name: str = "", config: object = None, secret: str = ""
) -> Connection:
    _require(actor, "connections.add_connection", "add a connection")
    if checked_kind(kind).is_built_in:
        raise Invalid({"kind": f"'{kind}' is built in, and has only its one connection."})
    taken = Conflict("id_taken", f"The id '{id}' is taken. Choose another.")
    if Connection.objects.filter(pk=id).exists():
        raise taken
    new = _prepared(Connection(id=id, kind=kind), {} if config is None else config, secret, actor)
    with transaction.atomic():
        fields = {"kind": kind, "name": name, "config": new.config, "secret": new.secret}
        connection, is_new = Connection.objects.get_or_create(id=id, defaults=fields)
        if not is_new:
            raise taken
        audit.record(actor, "added", f"connection {id}", f"Of the kind {kind}{_ticks(connection)}")
    return connection


def update_connection(
    connection_id: str,
    actor: Actor,
    *,
    kind: str | None = None,
    name: str | None = None,
    config: object = None,
    secret: str | None = None,
    seen: Values | None = None,
) -> Connection:
    """Updates the given fields and keeps the rest. `config` replaces all the settings."""
    _require(actor, CHANGE, "change a connection")
    stored = _find(connection_id)
    if kind not in (None, stored.kind):
        raise Invalid({"kind": "A kind cannot be changed. Add another connection."})
    _require_program_permission(stored, actor)
    new = _prepared(stored, config, secret, actor)
    new.name = stored.name if name is None else name
    with transaction.atomic():
        now = _find(connection_id, lock=True)
        shown = {"config": shown_config(now.config, to_editor=may_edit(now, actor))}
        # `new` was made from `stored`, so it must not undo a change since that was read either.
        check_row({**values_of(stored), **(seen or {})}, now, new, shown=shown)
        if changes := _changes(now, new):
            new.save(force_update=True)
            detail = f"Its {', '.join(changes)}{_ticks(new)}"
            audit.record(actor, "changed", f"connection {new.pk}", detail)
    return new


@transaction.atomic
def delete_connection(connection_id: str, actor: Actor) -> None:
    """Deletes the connection. Workflows that use it remain, and report that they cannot run."""
    _require(actor, "connections.delete_connection", "delete a connection")
    connection = _find(connection_id, lock=True)
    if KINDS[connection.kind].is_built_in:
        raise Conflict("built_in", f"The connection '{connection_id}' is built in, so it stays.")
    uses = uses_of(connection_id)
    connection.delete()
    detail = f"Used by {', '.join(use.id for use in uses)}" if uses else ""
    audit.record(actor, "deleted", f"connection {connection_id}", detail)


def read_sample(connection: Connection, actor: Actor) -> Reading:
    _require(actor, CHANGE, "test a connection")
    with _as_refusal(), _recorded(actor, "tested", connection):
        return KINDS[connection.kind].sample(connection)


def discover_tools(connection: Connection, actor: Actor) -> Sequence[OfferedTool]:
    _require(actor, CHANGE, "list a server's tools")
    if (discover := KINDS[connection.kind].discover) is None:
        raise Refusal("nothing_to_tick", f"The tools of '{connection.pk}' are fixed.")
    with _as_refusal(), _recorded(actor, "listed the tools of", connection):
        return discover(connection)


def may_edit(connection: Connection, actor: Actor) -> bool:
    is_barred = KINDS[connection.kind].runs_programs(connection) and not actor.may(RUN_PROGRAMS)
    return not actor.is_agent and actor.may(CHANGE) and not is_barred


def _prepared(stored: Connection, config: object, secret: str | None, actor: Actor) -> Connection:
    kind = KINDS[stored.kind]
    new = Connection(id=stored.pk, kind=stored.kind)
    new.config = stored.config if config is None else checked_config(kind, config, stored.config)
    new.secret = checked_secret(secret, new.config, stored)
    _require_program_permission(new, actor)  # first, since preparing may start the program
    if config is not None:
        with _as_refusal():
            new.config = kind.prepare(new)
    return new


def _require(actor: Actor, permission: str, deed: str) -> None:
    actor.require_person(deed)
    actor.require(permission, deed)


def _require_program_permission(connection: Connection, actor: Actor) -> None:
    if KINDS[connection.kind].runs_programs(connection):
        actor.require(RUN_PROGRAMS, "set up a connection that starts a program")


def _find(connection_id: str, *, lock: bool = False) -> Connection:
    rows = Connection.objects.select_for_update() if lock else Connection.objects.all()
    if (connection := rows.filter(pk=connection_id).first()) is None:
        raise Gone("not_found", f"There is no connection '{connection_id}'.")
    return connection


def _changes(old: Connection, new: Connection) -> list[str]:
    """Returns the names of the changed fields, but not their values, which may be credentials."""
    settings = sorted(old.config.keys() | new.config.keys())
    return [
        *(field for field in ("name", "secret") if getattr(old, field) != getattr(new, field)),
        *(name for name in settings if old.config.get(name) != new.config.get(name)),
    ]


def _ticks(connection: Connection) -> str:
    ticked = ((verb, connection.config.get(verb)) for verb in ("writes", "reads"))
    return "".join(f"; {verb} with {', '.join(names)}" for verb, names in ticked if names)


@contextmanager
def _recorded(actor: Actor, action: str, connection: Connection) -> Iterator[None]:
    """Audits the block. Only a failure's code is recorded, as its message may quote the server."""
    subject = f"connection {connection.pk}"
    try:
        yield
    except ToolError as error:
        audit.record(actor, action, subject, f"It failed ({error.code})")
        raise
    audit.record(actor, action, subject)


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise SourceFailed(error.code, error.message) from None
