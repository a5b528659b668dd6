"""The example workflows. Each runs as it is on a new home."""

from pathlib import Path

from workflows.formats.detection import FORMAT_BY_EXTENSION


def example_files() -> list[Path]:
    folder = Path(__file__).parent
    return sorted(path for path in folder.iterdir() if path.suffix in FORMAT_BY_EXTENSION)
