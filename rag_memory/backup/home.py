"""Copies the stores of a home into a backup, and back."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rag_memory.backup import archive
from rag_memory.backup.archive import SESSIONS, STORE_NAME, Manifest
from rag_memory.errors import InputError
from rag_memory.index import tables
from rag_memory.sessions import record
from rag_memory.sessions.sql import FORMAT as SESSIONS_FORMAT
from rag_memory.settings import Settings
from rag_memory.sql import Database, disk_failures, make_private_folder

SERVER_ADVICE = {
    "catalog_url": "The catalog is on the server that catalog_url names. Back it up with pg_dump.",
    "sessions_url": "Sessions are on the server that sessions_url names. Back it up with its own tools.",
}
_DRAFT = ".rag-memory-draft-"
_IN_AN_EMPTY_HOME = (".gitignore", "lost+found", _DRAFT)


def save(settings: Settings, file: Path, *, replace: bool = False) -> Manifest:
    """Each store is copied as of one moment, and holds up no writer. `file` appears whole or not at all."""
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}. Create it, or save the backup elsewhere.")
    if os.path.lexists(file):
        if not replace:
            raise InputError(f"{file} exists. Choose another name, or add --force to replace an earlier backup.")
        archive.read_manifest(file)  # refuses any other kind of file
    on_servers = _on_servers(settings)
    with disk_failures(f"Writing {file}"), TemporaryDirectory(prefix=_DRAFT, dir=file.parent) as scratch:
        folder = Path(scratch)
        stores = [name for name, source in _stores(settings) if _snapshot(source, folder, name)]
        if not stores:
            advice = " ".join(SERVER_ADVICE[name] for name in on_servers) or "Give --home, or set RAG_MEMORY_HOME."
            raise InputError(f"Nothing to save in {settings.home}. {advice}")
        draft = folder / "backup"
        draft.touch(mode=0o600)
        manifest = archive.pack(draft, folder, stores, on_servers)
        if not replace:
            file.touch(mode=0o600, exist_ok=False)  # another save may have taken the name meanwhile
        draft.replace(file)
    return manifest


def restore(settings: Settings, file: Path) -> Manifest:
    """Into a home that is absent or empty. Nothing is put there until all of the backup has passed its checks."""
    home, manifest = settings.home, archive.read_manifest(file)
    with disk_failures(f"Writing {home}"), _empty_home(home), TemporaryDirectory(prefix=_DRAFT, dir=home) as scratch:
        folder = Path(scratch)
        archive.unpack(file, manifest, folder)
        for name in manifest.stores:
            _check(file, folder, name)
        _refuse_if_used(home)  # a chat or an ingest may have started meanwhile
        for entry in sorted(folder.iterdir()):
            entry.rename(home / entry.name)
    return manifest


def _on_servers(settings: Settings) -> list[str]:
    urls = {name: url.get_secret_value() for name in SERVER_ADVICE if (url := getattr(settings, name))}
    return [name for name, url in urls.items() if not url.startswith("sqlite")]


def _stores(settings: Settings) -> Iterator[tuple[str, Database]]:
    """Sessions come first, so that no saved answer cites text that is newer than the saved catalog."""
    url, timeout = settings.sessions_url, settings.store_timeout
    in_own_file = url and "sessions_url" not in _on_servers(settings)
    yield (
        SESSIONS,
        Database(url.get_secret_value() if url and in_own_file else settings.home / SESSIONS, timeout=timeout),
    )
    for catalog in sorted(settings.home.glob("collections/*/catalog.db")):
        if STORE_NAME.fullmatch(name := catalog.relative_to(settings.home).as_posix()):
            yield name, Database(catalog, timeout=timeout)


def _snapshot(source: Database, folder: Path, name: str) -> bool:
    """False if the store has not been made yet."""
    if not Path(source.name).exists():
        return False
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        with source.reading() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (os.fspath(folder / name),))
    finally:
        source.engine.dispose()
    with closing(sqlite3.connect(folder / name)) as copy:
        return _format_of(copy, name) is not None


def _check(file: Path, folder: Path, name: str) -> None:
    try:
        with closing(sqlite3.connect(folder / name)) as store:
            found = _format_of(store, name) if store.execute("PRAGMA integrity_check").fetchall() == [("ok",)] else None
    except (sqlite3.DatabaseError, TypeError, ValueError):
        found = None
    if found is None:
        raise archive.damaged(file)
    archive.check_format(file, found, record.FORMAT if name == SESSIONS else tables.FORMAT)


def _format_of(store: sqlite3.Connection, name: str) -> int | None:
    table = SESSIONS_FORMAT.name if name == SESSIONS else tables.facts.name
    if not store.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", (table,)).fetchone():
        return None
    query = f"SELECT version FROM {table}" if name == SESSIONS else f"SELECT value FROM {table} WHERE name = 'format'"
    return int(store.execute(query).fetchone()[0])


@contextmanager
def _empty_home(home: Path) -> Iterator[None]:
    """One that is made here goes again after a failure. One that exists is kept, since it may be a mount point."""
    if existed := home.exists():
        _refuse_if_used(home)
    make_private_folder(home)
    try:
        yield
    except BaseException:
        if not existed and list(home.iterdir()) == [home / ".gitignore"]:
            (home / ".gitignore").unlink()
            home.rmdir()
        raise


def _refuse_if_used(home: Path) -> None:
    if not home.is_dir() or any(not entry.name.startswith(_IN_AN_EMPTY_HOME) for entry in home.iterdir()):
        raise InputError(
            f"{home} is not an empty folder, and is never overwritten. Move it away, or give another --home."
        )
