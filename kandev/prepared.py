"""Querysets that are compiled once, for the few reads that every request or step makes.

The ORM takes several times as long to build a small query as the database takes to answer it.
"""

import inspect
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, QuerySet
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

Values = ParamSpec("Values")
Row = TypeVar("Row")


class _Placeholder(Expression):
    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class Prepared(Generic[Values, Row]):
    """Decorates a function that builds a queryset of models, or a `values_list` of tuples.

    The function runs once, on placeholders. So it may only compare fields with its arguments,
    which are numbers, text or times, and must not look at them. Nothing is prefetched.
    """

    def __init__(self, build: Callable[Values, QuerySet[Any, Row]]) -> None:
        self._build: Callable[..., QuerySet[Any, Row]] = build

    def __call__(self, *values: Values.args, **_: Values.kwargs) -> list[Row]:
        return self._compiled.rows(values)

    def first(self, *values: Values.args, **_: Values.kwargs) -> Row | None:
        return next(iter(self._compiled.rows(values)), None)

    @cached_property
    def _compiled(self) -> "_Compiled":
        arguments = len(inspect.signature(self._build).parameters)
        return _Compiled(self._build(*map(_Placeholder, range(arguments))))


class _Compiled:
    """What `ModelIterable` does with a queryset, split into what is done once and for each row."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        self.compiler = compiler
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        self.model = None if queryset.query.selected else queryset.model
        if self.model:
            self.own = compiler.klass_info["select_fields"]
            self.names = [compiler.select[index][0].target.attname for index in self.own]
            self.related = get_related_populators(
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )

    def rows(self, values: Sequence[Any]) -> list[Any]:
        database = connections[DEFAULT_DB_ALIAS]
        adapt = database.ops.adapt_datetimefield_value
        given = [adapt(value) if isinstance(value, datetime) else value for value in values]
        parameters = [
            given[each.position] if isinstance(each, _Placeholder) else each
            for each in self.parameters
        ]
        with database.cursor() as cursor:
            cursor.execute(self.sql, parameters)
            rows = self.compiler.apply_converters(cursor.fetchall(), self.converters)
        return [self._instance(row) if self.model else tuple(row) for row in rows]

    def _instance(self, row: Sequence[Any]) -> Any:
        assert self.model is not None
        made = self.model.from_db(DEFAULT_DB_ALIAS, self.names, [row[at] for at in self.own])
        for populator in self.related:
            populator.populate(row, made)
        for name, at in self.compiler.annotation_col_map.items():
            setattr(made, name, row[at])
        return made
