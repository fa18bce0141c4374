"""Says when the given paths need another run."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from watchfiles import Change, watch

from rag_memory.errors import InputError

RETRY_SECONDS = 30


class Watch:
    """Yields once the watch is in place, so that no change slips past the first run, and then after each change."""

    def __init__(self, roots: Sequence[Path], home: Path) -> None:
        if missing := [root for root in roots if not root.exists()]:
            raise InputError(f"{missing[0]} does not exist, so it cannot be watched.")
        self._roots, self._home = set(roots), home
        # Editors save by replacing a file, which ends a watch on the file itself.
        self._folders = {root if root.is_dir() else root.parent for root in roots}
        self._due_at = 0.0

    def retry_later(self) -> None:
        self._due_at = time.monotonic() + RETRY_SECONDS

    def __iter__(self) -> Iterator[None]:
        while True:
            # A watch also ends when its folder is deleted, as it is by a build that writes the folder anew.
            present = self._present()
            for changes in self._changes(present):
                if self._present() != present or any(Path(name) in self._folders for _, name in changes):
                    self._due_at = 0
                    break
                if changes or time.monotonic() >= self._due_at:
                    self._due_at = math.inf
                    yield

    def _changes(self, folders: Iterable[Path]) -> Iterator[set[tuple[Change, str]]]:
        try:
            yield from watch(
                *folders,
                watch_filter=self._matters,
                yield_on_timeout=True,
                rust_timeout=500,
                ignore_permission_denied=True,
                # A lone file may lie in a folder as large as the user's home.
                recursive=not self._folders.isdisjoint(self._roots),
            )
        except RuntimeError as error:
            # A name that is not valid Unicode ends the watch, and the changes that came with it are lost.
            if "Unable to decode path" not in str(error):
                raise
            # A run at once could meet the name again, and so never rest.
            self._due_at = min(self._due_at, time.monotonic() + RETRY_SECONDS)

    def _present(self) -> dict[Path, int]:
        return {folder: folder.stat().st_ino for folder in self._folders if folder.exists()}

    def _matters(self, _: object, name: str) -> bool:
        path = Path(name)
        for step in (path, *path.parents):
            if step in self._roots:
                return True
            if step == self._home or (step.name.startswith(".") and step.name != ".gitignore"):
                break
        return False
