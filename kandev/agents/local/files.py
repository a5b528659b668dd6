"""From a model's name to a GGUF file on this machine, downloading and converting at most once."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import platformdirs
from filelock import FileLock
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from tqdm import tqdm

from kandev.agents.local.checkpoint import (
    SETTINGS_FILES,
    UnusableModel,
    error_summary,
    read_checkpoint,
)
from kandev.agents.local.convert import convert
from kandev.agents.local.status import State, Status

PREFERRED_FORMATS = ("q4_0", "q4_k_m", "q5_k_m", "q8_0")
PART_OF_A_MODEL = re.compile(r"mmproj|-\d+-of-\d+\.gguf")
HUB_TIMEOUT = 20

Publish = Callable[[Status], None]


class DownloadFailed(UnusableModel):
    pass


def find_gguf(name: str, publish: Publish) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return _checked(path)
    if path.is_dir():
        return _from_folder(name, path.resolve(), publish)
    if name.lower().endswith(".gguf"):
        raise UnusableModel(f"there is no file {path.absolute()}.")
    try:
        validate_repo_id(name)
    except HFValidationError:
        raise UnusableModel("there is no such file or folder, and it is no hub name.") from None
    cache_dir = _cache_dir(name)
    with FileLock(cache_dir / "lock"):
        # Skip dangling links into the hub's cache.
        cached = [path for path in cache_dir.glob("*.gguf") if path.exists()]
        return cached[0] if cached else _from_hub(name, cache_dir, publish)


def _cache_dir(name: str) -> Path:
    """Returns the model's cache folder, which all of the user's homes share."""
    cache_dir = platformdirs.user_cache_path("kandev") / "models" / name.replace("/", "--")
    cache_dir.mkdir(parents=True, exist_ok=True)
    return cache_dir


def _from_folder(name: str, folder: Path, publish: Publish) -> Path:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    if ready := _best_gguf(path.name for path in files):
        return _checked(folder / ready)
    revision = _digest([(path.name, path.stat().st_size, path.stat().st_mtime) for path in files])
    cache_dir = _cache_dir(f"folder/{_digest(str(folder))}")
    target = cache_dir / f"{revision}.gguf"
    with FileLock(cache_dir / "lock"):
        if not target.exists():
            for outdated in cache_dir.glob("*.gguf"):
                outdated.unlink()
            _convert(name, folder, target, publish)
    return target


def _from_hub(name: str, cache_dir: Path, publish: Publish) -> Path:
    with _downloading():
        revision, files = _listing(name)
    target = cache_dir / f"{revision}.gguf"
    if ready := _best_gguf(files):
        folder = _download(name, revision, [ready], publish)
        target.unlink(missing_ok=True)
        target.symlink_to(_checked(folder / ready))
        return target
    weights = matching(files, "model*.safetensors")
    if not weights or "config.json" not in files:
        raise UnusableModel("it has neither a one-piece .gguf file nor model.safetensors.")
    settings = [file for file in SETTINGS_FILES if file in files]
    folder = _download(name, revision, settings, publish=lambda _: None)
    read_checkpoint(folder)
    _download(name, revision, weights, publish)
    _convert(name, folder, target, publish)
    return target


@contextmanager
def _downloading() -> Iterator[None]:
    try:
        yield
    except RepositoryNotFoundError as error:
        raise DownloadFailed(
            "there is no such folder, and the hub has no such model or it needs HF_TOKEN."
        ) from error
    except Exception as error:  # the hub's client, its HTTP library and Xet share no base error
        raise DownloadFailed(
            f"downloading it from Hugging Face failed ({error_summary(error)}). "
            "Check the network and the free disk space."
        ) from error


def _listing(name: str) -> tuple[str, list[str]]:
    """Returns the newest revision and its files. Offline, it falls back to the hub's cache."""
    try:
        info = hub.model_info(name, timeout=HUB_TIMEOUT)
    except Exception:
        if isinstance(config := hub.try_to_load_from_cache(name, "config.json"), str):
            snapshot = Path(config).parent
            if any(snapshot.glob("model*.safetensors")):
                return snapshot.name, [path.name for path in snapshot.iterdir()]
        raise
    return str(info.sha), [file.rfilename for file in info.siblings or ()]


@_downloading()
def _download(name: str, revision: str, files: list[str], publish: Publish) -> Path:
    """Downloads the files with progress reports, and returns the snapshot's folder."""
    sizes = {
        file: hub.hf_hub_download(name, file, revision=revision, dry_run=True).file_size or 0
        for file in files
        if not isinstance(hub.try_to_load_from_cache(name, file, revision=revision), str)
    }
    total, done = sum(sizes.values()), 0
    doing = f"Downloading the local model {name} ({_in_units(total)})"
    progress = _Progress("downloading", doing, publish)

    class Bar(tqdm):  # type: ignore[type-arg]
        def display(self, *_: Any, **__: Any) -> None:
            progress((done + self.n) / max(total, 1))

    for file in files:
        path = hub.hf_hub_download(name, file, revision=revision, tqdm_class=Bar)
        done += sizes.get(file, 0)
        _remove_killed_downloads(Path(path).resolve())
    return Path(path.removesuffix(file))


def _remove_killed_downloads(blob: Path) -> None:
    """Deletes partial downloads, which the hub's client leaves behind and can be gigabytes."""
    for leftover in blob.parent.glob(f"{blob.name}.*.incomplete"):
        leftover.unlink(missing_ok=True)


def _convert(name: str, folder: Path, target: Path, publish: Publish) -> None:
    progress = _Progress("converting", f"Converting the local model {name}", publish)
    try:
        convert(read_checkpoint(folder), target, progress)
    except UnusableModel:
        raise
    except Exception as error:  # third-party files can be malformed in any way
        raise UnusableModel(
            f"converting it failed ({error_summary(error)}). "
            f"Check that the files in {folder} are whole, and the free disk space."
        ) from error


class _Progress:
    """Publishes each whole percent once."""

    def __init__(self, state: State, doing: str, publish: Publish) -> None:
        self._state = state
        self._doing = doing
        self._publish = publish
        self._percent = -1

    def __call__(self, fraction: float) -> None:
        if (percent := min(int(100 * fraction), 100)) > self._percent:
            self._percent = percent
            self._publish(Status(self._state, f"{self._doing}: {percent}%.", percent / 100))


def _best_gguf(files: Iterable[str]) -> str | None:
    def rank(file: str) -> tuple[list[bool], str]:
        return [wanted not in file.lower() for wanted in PREFERRED_FORMATS], file

    ggufs = [file for file in files if file.lower().endswith(".gguf")]
    return min((file for file in ggufs if not PART_OF_A_MODEL.search(file)), key=rank, default=None)


def _checked(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UnusableModel(f"{path} is no GGUF file. For safetensors, name their folder.")
    return path


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _in_units(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
