"""Read files in a child process, so that a parser which crashes, hangs or eats memory costs one file only."""

import json
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Self

from ingest.chunking import Window
from ingest.loaders import Loader, pack_loader
from ingest.ocr_cache import OcrCache
from ingest.readers.limits import MB
from ingest.worker.results import READY, SCANNED, Reading, Result, Unreadable
from rag_memory.errors import RagMemoryError

__all__ = ["Reader", "Reading", "Unreadable"]

_FILES_AHEAD = 64
_BYTES_AHEAD = 4 * MB
_SECONDS_PER_MB = 15
_SECONDS_PER_IMAGE = 600

# multiprocessing would import the caller's script again. The child needs only the caller's import path.
_START = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from ingest.worker.child import serve; serve()"


class Reader:
    """A context manager that reads files into chunks. A file may take `timeout` seconds, and more if it is large."""

    def __init__(self, window: Window, loaders: Mapping[str, Loader] | None = None, *, timeout: float = 60) -> None:
        self._window = window
        self._loaders = {suffix: pack_loader(suffix, loader) for suffix, loader in (loaders or {}).items()}
        self._timeout = timeout
        # One thread starts the child and talks to it. On Linux, the child lives no longer than that thread.
        self._thread = ThreadPoolExecutor(1, "reader")
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._starting = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._starting:
            self._closed = True
            if child := self._child:
                child.kill()
        self._thread.shutdown(cancel_futures=True)
        self._end_child()

    def read(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Result]]:
        """Yield each path with its result, in order, while the next few files are being read."""
        ahead: deque[tuple[Path, int, Future[Result]]] = deque()
        bytes_ahead = 0
        for path in paths:
            size = _size(path)
            ahead.append((path, size, self._thread.submit(self._read, path, size)))
            bytes_ahead += size
            while len(ahead) > _FILES_AHEAD or (len(ahead) > 1 and bytes_ahead > _BYTES_AHEAD):
                path, size, result = ahead.popleft()
                bytes_ahead -= size
                yield path, result.result()
        while ahead:
            path, _, result = ahead.popleft()
            yield path, result.result()

    def scan(self, path: Path, cache: OcrCache, on_image: Callable[[], None]) -> Result:
        """Read a file with OCR. Its time limit starts again with each image."""
        return self._thread.submit(self._read, path, _size(path), cache, on_image).result()

    def _read(
        self, path: Path, size: int, cache: OcrCache | None = None, on_image: Callable[[], None] = lambda: None
    ) -> Result:
        child = self._running_child()
        assert child.stdin and child.stdout
        seconds = self._timeout + _SECONDS_PER_MB * size / MB + (_SECONDS_PER_IMAGE if cache else 0)
        started = time.monotonic()
        try:
            loader = self._loaders.get(path.suffix.lower())
            pickle.dump((path.absolute(), self._window, loader, seconds, cache), child.stdin)
            child.stdin.flush()
            while (message := pickle.load(child.stdout)) == SCANNED:
                started = time.monotonic()
                on_image()
        except (EOFError, OSError, pickle.UnpicklingError):
            self._end_child()
            if time.monotonic() - started >= seconds:
                return Unreadable(f"the parser did not finish in {seconds:.0f} s", failed=True)
            return Unreadable(f"the parser crashed or ran out of memory (status {child.returncode})", failed=True)
        result: Result = message
        return result

    def _running_child(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is None:
            return self._child
        self._end_child()
        with self._starting:
            if self._closed:
                raise RuntimeError("The reader is closed.")
            command = [sys.executable, "-P", "-c", _START, json.dumps([str(entry) for entry in sys.path])]
            self._child = child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
        assert child.stdout and child.stderr
        # Whatever Python's start-up hooks print comes before the child's first answer.
        for line in child.stdout:
            if line.endswith(READY):
                return child
        problem = child.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise RagMemoryError(f"Cannot start the process that reads files: {problem}. Check the installation.")

    def _end_child(self) -> None:
        child, self._child = self._child, None
        if child:
            # Leaving `with` closes the pipes and waits. Closing one that is broken raises.
            with suppress(OSError), child:
                child.kill()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # The child reports why.
