import re
from pathlib import PurePath

FORMAT_BY_EXTENSION = {
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".toml": "toml",
    ".dot": "dot",
    ".gv": "dot",
    ".fabro": "dot",
    ".dag": "dot",
}

_COMMENTS = re.compile(r"(?:\s++|(?:#|//|%%)[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_OPENINGS = {
    "mermaid": re.compile(r"(?:flowchart|graph) +(?:TB|TD|BT|LR|RL)\b(?!\s*\{)"),
    "dot": re.compile(r"(?:strict\s+)?(?:di)?graph(?![\w.-])(?!\s*[:=])", re.IGNORECASE),
    "json": re.compile(r'(?:\[\s*)?\{\s*["}]'),
    "toml": re.compile(r"""\[\[?[ \t]*[\w.-]+[ \t]*\]|[\w."'-]+[ \t]*="""),
    "yaml": re.compile(r"""---|%YAML|- |[\w$"'-]+[ \t]*:(?:\s|$)"""),
}


def likely_formats(text: str, name: str) -> list[str]:
    """Returns the formats to try, in order: by content first, then by file name."""
    comments = _COMMENTS.match(text)
    start = comments.end() if comments else 0
    by_content = next((key for key, opening in _OPENINGS.items() if opening.match(text, start)), "")
    by_name = FORMAT_BY_EXTENSION.get(PurePath(name).suffix.lower(), "")
    return [format for format in dict.fromkeys((by_content, by_name)) if format]
