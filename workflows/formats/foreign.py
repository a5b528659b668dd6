"""Tells a workflow, however broken, from the other JSON, YAML and TOML files in a folder."""

import os
import re
from pathlib import Path
from typing import Any

from workflows.formats.detection import likely_formats
from workflows.formats.documents import load_json, load_toml, load_yaml
from workflows.formats.pipelines import ENVELOPE_TYPE
from workflows.validation.problems import UnreadableError

SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages", "venv", "vendor"})
# The hidden folders in which people keep workflows.
SEARCHED_FOLDERS = frozenset({".kandev", ".fabro", ".attractor"})

# Other tools' files that have `steps` or `nodes` too, or that a strict parser cannot read.
_FOREIGN_NAME = re.compile(
    r"(?:package|composer|[tj]sconfig.*|.*[-.]lock|.*\.schema|openapi|pyproject|cargo|mkdocs"
    r"|(?:docker-)?compose|cloudbuild|azure-pipelines|bitbucket-pipelines|codemagic)\.\w+",
    re.IGNORECASE,
)
_FOREIGN_TEXT = re.compile(r"^(?:apiVersion|AWSTemplateFormatVersion):", re.MULTILINE)
_LIST_KEYS = frozenset({"step", "steps", "node", "nodes", "edge", "edges"})
_HEADER_KEYS = frozenset({"id", "name", "description", "goal", "schedule", "timezone"})
_LOADERS = {"json": load_json, "yaml": load_yaml, "toml": load_toml}


def is_foreign_folder(folder: Path) -> bool:
    if folder.name.lower() in SEARCHED_FOLDERS:
        # Kandev's home has this name too, and holds other repositories' working copies.
        return any(os.path.lexists(folder / name) for name in ("kandev.sqlite3", "secret_key"))
    return folder.name.startswith(".") or folder.name in SKIPPED_FOLDERS


def has_foreign_name(name: str) -> bool:
    return name.startswith(".") or bool(_FOREIGN_NAME.fullmatch(name))


def has_foreign_text(text: str, name: str) -> bool:
    """Returns whether the text is another tool's. Unparsable text may be a broken workflow."""
    if _FOREIGN_TEXT.search(text):
        return True
    if name.lower().endswith(".dag"):  # job schedulers use this extension too
        return likely_formats(text, "") != ["dot"]
    formats = likely_formats(text, name)
    if "dot" in formats or formats[0] not in _LOADERS:
        return False
    try:
        data = _LOADERS[formats[0]](text).data
    except UnreadableError:
        return False
    if isinstance(data, list):
        return not any(_resembles_workflow(entry) for entry in data)
    return isinstance(data, dict) and not _resembles_workflow(data)


def _resembles_workflow(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if data.keys() <= _HEADER_KEYS or data.get("type") == ENVELOPE_TYPE:
        return True
    return any(key.lower() in _LIST_KEYS for key in data) or any(
        _lists_parts(value) for value in data.values()
    )


def _lists_parts(value: Any) -> bool:
    """Whether this is a list of workflows, steps or nodes, whatever its key is called."""
    return isinstance(value, list) and any(
        isinstance(entry, dict)
        and bool(entry.keys() & {"steps", "nodes"} or {"id", "kind"} <= entry.keys())
        for entry in value
    )
