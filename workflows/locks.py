"""What PostgreSQL needs beside a workflow's own lock. A transaction has all of SQLite already.

They are taken in this order: several workflows, a workflow, names, a run, a channel or an IR.
"""

from django.db.models import Model

from kandev.database import is_on_a_server, lock_until_commit
from kandev.statements import select


def lock_several_workflows() -> None:
    """Whoever will lock more than one takes turns, so that they can do so in any order."""
    lock_until_commit("several_workflows")


def lock_names() -> None:
    """A name or an id that is free stays so."""
    lock_until_commit("workflow_names")


def keep_until_commit(model: type[Model], key: str) -> bool:
    """Whether the row exists. Nobody can then delete it, and others who keep it do not wait."""
    table, column = model._meta.db_table, model._meta.pk.column
    lock = " FOR KEY SHARE" if is_on_a_server() else ""
    return bool(select(f'SELECT 1 FROM "{table}" WHERE "{column}" = %s{lock}', key))
