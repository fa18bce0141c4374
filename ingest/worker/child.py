"""The process that parses. It answers each pickled request on standard input with a result on standard output."""

import faulthandler
import os
import pickle
import signal
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

from ingest.chunking import Window, chunk_blocks, chunk_documents
from ingest.fingerprint import Fingerprint
from ingest.loaders import load
from ingest.readers import read_blocks
from ingest.readers.blocks import Block, Caveat, DamagedError, EmptyError, RefusedError
from ingest.readers.limits import MAX_FILE_BYTES, MAX_MEMORY_BYTES, MAX_TEXT_BYTES, MB, check_size
from ingest.readers.text import clean, one_line
from ingest.worker.results import READY, Reading, Unreadable
from rag_memory.index.chunk import Chunk

_PR_SET_PDEATHSIG = 1
_MAX_REASON_CHARACTERS = 300
_ATTEMPTS = 3


def serve() -> None:
    # Parsers print and prompt, so the pipes move away from the standard streams.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    _confine()
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_receive, args=(incoming, requests), daemon=True).start()
    outgoing.write(READY)
    while True:
        outgoing.flush()
        path, window, loader, seconds = requests.get()
        # This timer runs outside the interpreter, so it also ends a parser that hangs in native code.
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        result = read_file(path, window, loader)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, outgoing)
        del result


def _receive(incoming: BinaryIO, requests: SimpleQueue[Any]) -> None:
    """Pass requests on, and end the process when the pipe closes, as it does when the parent dies."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(0)


def _confine() -> None:
    # Ctrl-C reaches the whole process group, and the parent decides what follows from it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import ctypes
        import resource

        # Native code that holds the interpreter's lock keeps `_receive` from noticing that the parent is gone.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def read_file(path: Path, window: Window, loader: bytes | None = None) -> Reading | Unreadable:
    """Read the file, and read it again if it was written to meanwhile."""
    try:
        for _ in range(_ATTEMPTS):
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                return Unreadable("not a regular file", failed=False)
            seen = Fingerprint.of(path, status)
            try:
                result: Reading | Unreadable = _read(path, seen, window, loader)
            except BaseException as error:  # A panic in Rust and a loader's sys.exit() are no Exception.
                result = _unreadable(error)
            if seen.still_fits(path):
                return replace(result, seen=seen)
    except OSError as error:
        return _unreadable(error)
    return Unreadable("it kept changing while it was read; run again when it is saved", failed=True)


def _unreadable(error: BaseException) -> Unreadable:
    if isinstance(error, RefusedError):
        return Unreadable(str(error), failed=False, empty=isinstance(error, EmptyError))
    return Unreadable(one_line(clean(_reason(error)))[:_MAX_REASON_CHARACTERS], failed=True)


def _read(path: Path, seen: Fingerprint, window: Window, loader: bytes | None) -> Reading:
    if not seen.status.st_size:
        raise EmptyError("empty file")
    check_size(seen.status.st_size, MAX_FILE_BYTES, "too large")

    reading = Reading([])
    if loader:
        documents = load(pickle.loads(loader), path)
        chunks: Iterator[Chunk] = (chunk for document in documents for chunk in chunk_documents([document], window))
    else:
        chunks = chunk_blocks(_noting_caveats(read_blocks(path), reading.warnings), window)
    size = 0
    for chunk in chunks:
        size += len(chunk.body)
        check_size(size, MAX_TEXT_BYTES, "too much text")
        # The catalog knows where a file is. A loader's copy of the path goes stale when the file is renamed.
        for key in [key for key, value in chunk.place.items() if loader and value == str(path)]:
            del chunk.place[key]
        reading.chunks.append(chunk)
    if not reading.chunks:
        raise EmptyError("no text in the file")
    return reading


def _noting_caveats(blocks: Iterable[Block], warnings: list[str]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Caveat):
            warnings.append(one_line(clean(block.text)))
        yield block


def _reason(error: BaseException) -> str:
    match error:
        case DamagedError():
            return str(error)
        case MemoryError():
            return f"reading it takes more than {MAX_MEMORY_BYTES // MB:,} MB of memory"
        case OSError(strerror=str(problem)):
            return problem[:1].lower() + problem[1:]
    cause = f" ({error.__cause__})" if error.__cause__ else ""
    return f"cannot be parsed: {type(error).__name__}: {error}{cause}"
