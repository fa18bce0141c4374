"""Compares the files on disk with the catalog. It changes nothing."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ingest.file_state import FileState, is_settled, stamp_of
from ingest.readers import VERSION, ocr
from ingest.walk import Walked
from rag_memory.index.catalog import FROM_PYTHON, File
from rag_memory.index.sources import ancestors, scope_of, source_of

WITHOUT_SCANS = f"{VERSION}-scans"
"""The reader of a file whose scans and pictures are still to be read."""

CUT_AGAIN = " cut again"
"""Ends the stamp of a file whose chunks may be cut for another embedder, until a run reads it."""

_EMPTY = "the folder is empty; add documents, mount its drive, or drop what it held with --remove"


@dataclass
class Plan:
    read: dict[Path, File] = field(default_factory=dict)
    same: list[File] = field(default_factory=list)
    restamp: dict[str, str] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def make_plan(
    found: Walked,
    known: dict[str, File],
    roots: Sequence[Path],
    homes: Sequence[Path],
    loader_for: Callable[[Path], str],
) -> Plan:
    """`homes` are the places where the home has been, the present one last."""
    home = homes[-1]
    plan = Plan(failed={source_of(path, home): reason for path, reason in found.unreadable.items()})
    unseen = dict(known)
    for path, status in found.files.items():
        source = source_of(path, home)
        try:
            _compare(plan, path, source, status, unseen.pop(source, None), loader_for(path))
        except OSError as error:
            plan.failed[source] = str(error.strerror).lower()

    scope: set[str] = set()
    for root in roots:
        if root in found.unreadable:
            continue
        if _is_empty_folder(root):
            # The mount point of an absent drive looks just like this.
            plan.failed[source_of(root, home)] = _EMPTY
        else:
            scope |= scope_of(root, home) | _former_sources(root, homes)
    keep = {source for path in (*found.filtered, *found.unreadable) for source in scope_of(path, home)}
    keep |= plan.failed.keys()
    for source, file in unseen.items():
        above = ancestors(source)
        if file.reader == FROM_PYTHON or scope.isdisjoint(above) or not keep.isdisjoint(above):
            continue
        if mount_point := _absent_drive(home.parent / source, file):
            plan.failed[source_of(mount_point, home)] = _EMPTY
        elif not _out_of_sight(source, scope, home):
            plan.remove.append(source)
    return plan


def loader_of(file: File | None) -> str:
    """The name of the loader that read it, if one did."""
    return file.reader.partition(" ")[2] if file else ""


def _compare(plan: Plan, path: Path, source: str, status: os.stat_result, old: File | None, loader: str) -> None:
    stamp, reader = stamp_of(status), f"{VERSION} {loader}"
    # A built-in reader would give other text. The loader is not run unasked, since its name is code to import.
    lacking = "" if loader else loader_of(old)
    current = old if old and (lacking or _is_best_reading(old, reader)) else None
    if current and current.stamp == stamp and is_settled(stamp):
        plan.same.append(current)
        return
    content = FileState.of(path, status).hash
    if current and current.hash == content:
        plan.same.append(current)
        if not current.stamp.endswith(CUT_AGAIN):
            plan.restamp[source] = stamp
    elif lacking:
        plan.failed[source] = f"it has changed, and was read with {lacking}; name that with --loader, or --remove it"
    else:
        plan.read[path] = File(source, content, stamp, reader)


def _is_best_reading(file: File, reader: str) -> bool:
    if file.reader == WITHOUT_SCANS and not reader.partition(" ")[2]:
        return not (file.stamp.endswith(CUT_AGAIN) or ocr.is_installed())
    return file.reader == reader and not file.stamp.endswith(CUT_AGAIN)


def _out_of_sight(source: str, scope: set[str], home: Path) -> bool:
    """Whether it still exists in a hidden place, which only a run that named that place can have read."""
    for step in ancestors(source):
        if step in scope:
            break
        if Path(step).name.startswith("."):
            return os.path.lexists(home.parent / source)
    return False


def _absent_drive(path: Path, file: File) -> Path | None:
    """The empty folder where the file used to be, if that was on another device."""
    folder = next((above for above in path.parents if above.is_dir()), None)
    if folder and folder.stat().st_dev != int(file.stamp.split()[0]) and _is_empty_folder(folder):
        return folder
    return None


def _is_empty_folder(path: Path) -> bool:
    if not path.is_dir():
        return False
    with os.scandir(path) as entries:  # `iterdir` lists the whole folder first
        return not any(entries)


def _former_sources(root: Path, homes: Sequence[Path]) -> set[str]:
    """What the root was called before the home moved, with it or without it, if nothing has that name now."""
    home, names = homes[-1], set()
    for former in homes[:-1]:
        names.add(source_of(root, former))
        if root.anchor == home.anchor:
            names.add(source_of(Path(os.path.normpath(former / os.path.relpath(root, home))), former))
    return {name for name in names if not (home.parent / name).exists()}
