"""A search that ignores case in every alphabet.

Django's `icontains` folds only ASCII on SQLite, and on PostgreSQL only what the database's locale
knows. So each letter is matched against a class of its cases, such as `[üÜ]`, which needs neither.
"""

import re
from collections import defaultdict
from functools import cache, reduce
from operator import or_
from typing import Any
from unicodedata import normalize

from django.db.models import F, Lookup, Q

LAST_CASED = 0x1E943  # the highest code point that has another case
LETTER_I = "iI\u0130\u0131"  # Turkish pairs them by the dot, and other languages do not


def contains_folded(field: str, word: str) -> Q:
    """Matches rows whose field holds the word, with its accents composed or not."""
    spellings = {normalize("NFC", word), normalize("NFD", word)}
    if len(folded := word.casefold()) != len(word):
        spellings.add(folded)  # which finds STRASSE for Straße
    if "ss" in folded:
        spellings.add(folded.replace("ss", "ß"))
    return reduce(or_, (Q(_ContainsInAnyCase(F(field), each)) for each in sorted(spellings)))


class _ContainsInAnyCase(Lookup[str]):
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        pattern = "".join(
            _any_case(char) or re.sub(r"[*?\[]", r"[\g<0>]", char) for char in self.rhs
        )
        return f"{column} GLOB %s", [*params, f"*{pattern}*"]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        pattern = "".join(_any_case(char) or re.escape(char) for char in self.rhs)
        return f"{column} ~ %s", [*params, pattern]


def _any_case(char: str) -> str | None:
    """Returns a class of the letter's cases, or None if it has only one."""
    cases = LETTER_I if char in LETTER_I else _cases().get(char.casefold())
    return f"[{cases}]" if cases else None


@cache
def _cases() -> dict[str, str]:
    """Returns the letters that fold alike, by what they fold to: ü gives Ü and ü."""
    cases: dict[str, str] = defaultdict(str)
    for char in map(chr, range(LAST_CASED + 1)):
        if (folded := char.casefold()) != char:
            cases[folded] += char
    return {folded: others + folded * (len(folded) == 1) for folded, others in cases.items()}
