"""Other runners' spellings in a condition, such as `ctx.n === 1 AND NOT ctx.done = yes`."""

import re

# Only before a test is a word such as "or" an operator, and not part of a value.
_TEST = r"[\s(!]*+(?i:not\s++)?[\s(]*+\w[\w.-]*+\s*+(?:[=<>]|!=|(?i:contains|matches|\w+with)\b)"
_OTHER_SPELLING = re.compile(
    rf""" "[^"]*+" | '[^']*+'  # matched first, so that nothing quoted is changed
        | (?P<word> === | !== | (?<![\w.=-])ctx\.(?={_TEST}|[\w.]++\s*+(?:$|[&|)]))
                  | (?<![\w.=-])(?ai:and|or|not)(?=[\s(])(?={_TEST}) )""",
    re.VERBOSE,
)
_FAILURE = re.compile(r"((?<![\w.])outcome ?[=!]{1,3} ?)failure(?![\w-])")
_DOLLAR_KEY = re.compile(r"((?:^|&&|\|\|)[\s(!]*+)\$(?=[A-Za-z_])")
_OUR_SPELLINGS = {"===": "==", "!==": "!=", "ctx.": "context.", "and": "&&", "or": "||", "not": "!"}


def respelt(condition: str, command_id: str | None) -> str:
    """Returns the condition in Kandev's spelling. `command_id` is the command that it follows."""
    if command_id:
        condition = condition.replace(f"steps.{command_id}.output", "tool.output")
    condition = _FAILURE.sub(r"\1failed", condition)
    condition = _DOLLAR_KEY.sub(r"\1", condition)
    return _OTHER_SPELLING.sub(_our_spelling, condition)


def _our_spelling(found: re.Match[str]) -> str:
    return _OUR_SPELLINGS[found["word"].lower()] if found["word"] else found[0]
