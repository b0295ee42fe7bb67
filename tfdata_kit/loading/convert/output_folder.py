"""The folder that a conversion writes into: claimed, written aside, and only then replaced."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ...errors import KitError
from ...records import manifest as manifests
from ...records.manifest import Manifest

_STAGING = ".tfdata-kit-partial-"


def replaceable_shards(folder: Path, new: set[str], overwrite: bool) -> set[str]:
    """The shards of an earlier conversion, which may go. Anything else in the way is refused."""
    if re.match(r"[a-z][a-z0-9]+:/", folder.as_posix()):  # what Path makes of gs://bucket
        raise KitError(f"{folder.parts[0]}//... is a URL. Convert locally, and copy the folder.")
    if folder.exists() and not folder.is_dir():
        raise KitError(f"{folder} is a file. Give a folder to write into.")
    old = manifests.owned(folder)
    if old is not None and not overwrite:
        raise KitError(f"{folder} already holds a conversion. Pass overwrite=True to replace it.")
    must_be_free = (new | {manifests.NAME}) if old is None else (new - old)
    for name in sorted(must_be_free):
        if os.path.lexists(folder / name):
            raise KitError(
                f"{folder / name} is in the way, and no manifest says that the kit wrote it. "
                "Move it, or convert into another folder."
            )
    return old or set()


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """A hidden folder to write shards in. Its name tells other conversions that this one is on."""
    made = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        prefix = f"{_STAGING}{_process_mark(os.getpid())}-"
        with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as name:
            # The claim comes before the look, so that two cannot both find the folder free.
            for other in folder.glob(f"{_STAGING}*"):
                if other.name == Path(name).name:
                    continue
                if _is_running(other):
                    raise KitError(
                        f"Another conversion is writing into {folder}. Let it finish, or convert "
                        "into another folder."
                    )
                shutil.rmtree(other)  # left by a run that was killed
            yield Path(name)
    except OSError as error:
        raise KitError(f"{folder} could not be written: {error.strerror or error}.") from None
    finally:
        if made:
            with suppress(OSError):
                folder.rmdir()  # which succeeds only if nothing was published


def _process_mark(pid: int) -> str:
    """A process's number is used again, but not with the same starting time."""
    return f"{pid}-{psutil.Process(pid).create_time():.0f}"


def _is_running(staging: Path) -> bool:
    mark = staging.name.removeprefix(_STAGING)
    try:
        pid = int(mark.partition("-")[0])
        return mark.startswith(f"{_process_mark(pid)}-")
    except (ValueError, psutil.NoSuchProcess):
        return False


def publish(manifest: Manifest, staging: Path, old: set[str]) -> None:
    """Move whole shards into place. Until the last step, the folder says that it is unfinished."""
    folder = manifest.folder
    new = {path.name for path in manifest.files()}
    if old:  # so that a power cut cannot lose both the old and the new
        for name in new:
            with open(staged_path(staging, name), "ab") as file:
                os.fsync(file.fileno())
    manifests.mark_unfinished(folder, old | new)
    for name in new:
        staged_path(staging, name).replace(folder / name)
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
    manifest.write()


def staged_path(folder: Path, name: str) -> Path:
    """Where a shard is written: hidden, so that no glob takes it for a whole one."""
    return folder.absolute() / f".{name}"
