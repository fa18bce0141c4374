"""The process that parses. It answers each pickled request on standard input with a result on standard output."""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, BinaryIO

from ingest import metadata
from ingest.chunking import Window, chunk_blocks, chunk_documents
from ingest.file_state import FileState
from ingest.loaders import load
from ingest.readers import ocr, read_blocks
from ingest.readers.blocks import Block, Caveat, DamagedError, EmptyError, Metadata, RefusedError
from ingest.readers.limits import MAX_FILE_BYTES, MAX_MEMORY_BYTES, MAX_TEXT_BYTES, MB, check_size
from ingest.readers.text import clean, one_line
from ingest.worker.results import READY, SCANNED, Reading, Result, Unreadable
from rag_memory.index.chunk import Chunk

if TYPE_CHECKING:
    from PIL.Image import Image

    from ingest.ocr_cache import OcrCache
    from ingest.readers.pdf.page import Page

    Recognise = Callable[[Image, str], Page]
    """Reads an image of the file that has this hash."""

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
    outgoing.flush()

    def send(message: object) -> None:
        pickle.dump(message, outgoing)
        outgoing.flush()

    def allow(seconds: float) -> None:
        # This timer runs outside the interpreter, so it also ends a parser that hangs in native code.
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)

    def scan(cache: OcrCache, seconds: float, image: Image, file_hash: str) -> Page:
        allow(seconds)
        page = cache.recognise(image, file_hash)
        send(SCANNED)
        allow(seconds)
        return page

    while True:
        path, window, loader, seconds, cache = requests.get()
        allow(seconds)
        result = read_file(path, window, loader, partial(scan, cache, seconds) if cache else None)
        faulthandler.cancel_dump_traceback_later()
        send(result)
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


def read_file(path: Path, window: Window, loader: bytes | None = None, recognise: Recognise | None = None) -> Result:
    """Read the file, and read it again if it was written to meanwhile."""
    try:
        for _ in range(_ATTEMPTS):
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                return Unreadable("not a regular file", failed=False)
            seen = FileState.of(path, status)
            try:
                result = _read(path, seen, window, loader, recognise)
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


def _read(path: Path, seen: FileState, window: Window, loader: bytes | None, recognise: Recognise | None) -> Result:
    if not seen.status.st_size:
        raise EmptyError("empty file")
    check_size(seen.status.st_size, MAX_FILE_BYTES, "too large")

    warnings: list[str] = []
    stated: dict[str, Any] = {}
    scanner = ocr.Scanner(recognise and (lambda image: recognise(image, seen.hash)))
    if loader:
        source = _loaded_chunks(path, window, loader)
    else:
        source = chunk_blocks(_noting(ocr.with_pictures_read(read_blocks(path)), warnings, stated), window)
    chunks, size = [], 0
    with scanner.in_use():
        for chunk in source:
            size += len(chunk.body)
            check_size(size, MAX_TEXT_BYTES, "too much text")
            chunks.append(chunk)
    if chunks:
        own = metadata.from_file(path, seen.stamp, stated, chunks)
        return Reading(chunks, warnings, own, scans=scanner.unread)
    if scanner.unread:
        return Unreadable(ocr.INSTALL, failed=False, scans=scanner.unread)
    raise EmptyError("; ".join(warnings) or "no text in the file")


def _loaded_chunks(path: Path, window: Window, loader: bytes) -> Iterator[Chunk]:
    for document in load(pickle.loads(loader), path):
        for chunk in chunk_documents([document], window):
            # The catalog knows where a file is. A loader's copy of the path goes stale when the file is renamed.
            yield replace(chunk, place={key: value for key, value in chunk.place.items() if value != str(path)})


def _noting(blocks: Iterable[Block], warnings: list[str], stated: dict[str, Any]) -> Iterator[Block]:
    """Pass the blocks on, and collect those that are about the file."""
    for block in blocks:
        if isinstance(block, Caveat):
            if (warning := one_line(clean(block.text))) not in warnings:
                warnings.append(warning)
        elif isinstance(block, Metadata):
            stated |= block.values | stated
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
