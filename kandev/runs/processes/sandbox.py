"""Confines a program with bubblewrap. `docs/sandbox.md` says what it can then reach."""

import errno
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from kandev.db.integrity import sqlite_file
from kandev.runs.ledger import Failure
from kandev.runs.processes import toolchains
from kandev.runs.processes.git_folders import common_git_folder, mount_repository, safe_config
from kandev.runs.processes.mounts import Mounts

UNAVAILABLE = "sandbox_unavailable"
# Without --cap-drop, root could unmount the covers.
ISOLATION = (
    *("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL", "--setenv", "TMPDIR", "/tmp"),
)
# A socket can be reached even on a read-only mount, so the usual places of sockets are covered.
COVERED = ("/tmp", "/var/tmp", "/run", "/home", "/root")
TRIAL_DEADLINE = 30
INSTALL = "Ask whoever runs Kandev to `apt install bubblewrap`, or switch the sandbox off."
ALLOW = (
    "Allow it user namespaces: by an AppArmor profile on Ubuntu, or by the seccomp profile of a "
    "container. Or switch the sandbox off."
)


@dataclass(frozen=True)
class Sandbox:
    root: Path  # the worktree or folder that the program may write
    network: bool = True
    read_only: bool = False  # not even `root` may be written
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    copied: tuple[Path, ...] = ()  # files that it may change, but only for itself
    programs: tuple[Path, ...] = ()  # further programs or scripts that it is known to run


@contextmanager
def command_line(
    sandbox: Sandbox | None, argv: Sequence[str], cwd: Path, env: Mapping[str, str]
) -> Iterator[tuple[list[str], list[int]]]:
    """Yields the command line that runs `argv` in the sandbox, if any, and the descriptors to pass.

    Raises `Failure` if the sandbox cannot be had, and `OSError` if the program is not there.
    The sandbox dies when the thread that starts it ends, so that thread must wait for it.
    """
    if sandbox is None:
        yield list(argv), []
        return
    mounts = _mounts(sandbox, _find(argv[0], cwd, env), env)
    if fault := _try(mounts, sandbox.network, cwd):
        message = f"This work must run in the sandbox, so it was not started. {' '.join(fault)}"
        raise Failure(UNAVAILABLE, message)
    with ExitStack() as files:
        command, descriptors = _command(mounts, sandbox.network, cwd, files)
        yield [*command, *argv], descriptors


def why_unavailable() -> tuple[str, str] | None:
    """Tries a sandbox. Returns what is wrong and its cure, or None if it works."""
    return _try(_covers(Path.home()), network=False, cwd=Path("/"))


def is_available() -> bool:
    return why_unavailable() is None


def _try(mounts: Mounts, network: bool, cwd: Path) -> tuple[str, str] | None:
    """Starts an empty sandbox, since bubblewrap's own failure would look like the program's."""
    if sys.platform != "linux":
        return "The sandbox needs Linux.", "Run Kandev there, or switch the sandbox off."
    if not shutil.which("bwrap"):
        return "Bubblewrap is not installed.", INSTALL
    with ExitStack() as files:
        command, descriptors = _command(mounts, network, cwd, files)
        try:
            trial = subprocess.run(
                [*command, "/bin/sh", "-c", ":"],
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                pass_fds=descriptors,
                timeout=TRIAL_DEADLINE,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"Bubblewrap does not run: {type(error).__name__}.", INSTALL
    if trial.returncode == 0:
        return None
    said = trial.stderr.decode(errors="replace").strip().removeprefix("bwrap: ").rstrip(".")
    is_forbidden = any(word in said.lower() for word in ("namespace", "permi"))
    cure = ALLOW if is_forbidden else "Check the folders that the sandbox's settings name."
    return f"Bubblewrap failed: {said[:500]}.", cure


def _command(
    mounts: Mounts, network: bool, cwd: Path, files: ExitStack
) -> tuple[list[str], list[int]]:
    options, descriptors = mounts.arguments(files)
    shared = ["--share-net"] if network else []
    program = shutil.which("bwrap") or "bwrap"
    return [program, *ISOLATION, *shared, *options, "--chdir", str(cwd), "--"], descriptors


def _find(name: str, cwd: Path, env: Mapping[str, str]) -> Path:
    """Finds the program, and fails as starting it bare would."""
    if not cwd.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(cwd))
    folders = [""] if os.sep in name else os.get_exec_path(env)
    for folder in folders:
        if found := shutil.which(cwd / folder / name):
            return Path(found)
    code = errno.EACCES if os.sep in name and (cwd / name).exists() else errno.ENOENT
    raise OSError(code, os.strerror(code), name)


def _covers(home: Path) -> Mounts:
    mounts = Mounts()
    private = [*map(Path, COVERED), Path(tempfile.gettempdir()), Path.home(), home]
    with suppress(KeyError):  # a container's user may have no entry
        private.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    for folder in private:
        mounts.hide(folder)
    if (database := sqlite_file()) and not mounts.is_hidden(Path(database)):
        mounts.hide(Path(database).parent)
    mounts.hide(settings.KANDEV_HOME, sealed=True)
    return mounts


def _mounts(sandbox: Sandbox, program: Path, env: Mapping[str, str]) -> Mounts:
    root, home = sandbox.root.resolve(), Path(env.get("HOME") or Path.home())
    mounts = _covers(home)
    mounts.show(sandbox.root, writable=not sandbox.read_only)
    mount_repository(mounts, root)
    mounts.reveal(Path("/etc/resolv.conf"))  # often a link into /run
    toolchains.mount_toolchains(mounts, home, env.get("PATH", ""), root)
    for each in (program, *sandbox.programs):
        toolchains.mount_program(mounts, each, root)
    if repository := common_git_folder(root):
        toolchains.mount_caches(mounts, home, repository)
    if (identity := home / ".gitconfig").is_file():
        mounts.copy(identity, safe_config(identity))
    for path in (*paths_in(settings.KANDEV_SANDBOX_WRITE, home), *sandbox.writable):
        with suppress(OSError):  # it may be a file
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts.show(path, writable=True)
    for path in (*paths_in(settings.KANDEV_SANDBOX_READ, home), *sandbox.readable):
        mounts.show(path)
    for path in sandbox.copied:
        with suppress(OSError):
            mounts.copy(path, path.read_bytes())
    mounts.hide(settings.KANDEV_HOME, sealed=True)  # even if a setting names it
    return mounts


def paths_in(names: Sequence[str], home: Path) -> list[Path]:
    """Reads the paths of a setting. `~` and relative paths start from the program's home."""
    return [home / ("." if name == "~" else name.removeprefix("~/")) for name in names]
