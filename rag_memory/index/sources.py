"""How the catalog names a file. Sources are handled as text: a Document's may be a URL, and `pathlib` is slow."""

from pathlib import Path

from rag_memory.errors import InputError
from rag_memory.index.chunk import digest


def source_of(path: Path, home: Path) -> str:
    """Relative to the folder that holds the home if it lies beneath that, so that the two can move together."""
    name, base = path.as_posix(), home.as_posix().rpartition("/")[0]
    return "." if name.rstrip("/") == base else name.removeprefix(base + "/")


def name_key(source: str) -> str:
    """Stands for a source in a fingerprint."""
    return digest(source.encode())[:16]


def scope_of(path: Path, home: Path) -> set[str]:
    """The sources that everything in a folder lies beneath. One above the home's holds all relative sources too."""
    return {source_of(path, home), *(["."] if home.parent.is_relative_to(path) else [])}


def ancestors(source: str) -> list[str]:
    """The source and each folder above it. `.` is above all relative sources."""
    above, folder = [source], source
    while folder := folder.rpartition("/")[0]:
        above.append(folder)
    return [*above, "/" if source.startswith("/") or source[1:3] == ":/" else "."]


def meanings(name: str, home: Path) -> list[set[str]]:
    """The scopes that a user's name may stand for, likeliest first: a path on disk, or a source as it is listed."""
    return [scope_of(resolved(name), home), {name}, {Path(name).as_posix(), name.rstrip("/")}]


def resolved(name: str) -> Path:
    # An unset shell variable gives an empty name, which `pathlib` takes for the working folder.
    if not name or "\0" in name:
        raise InputError(f"{name!r} is not a path. Name a file or folder.")
    try:
        return Path(name).expanduser().resolve()
    except RuntimeError:  # an unknown ~user, or a loop of links
        return Path(name).absolute()


def not_indexed(name: str) -> InputError:
    return InputError(f"Nothing is indexed under {name}. `python -m ingest --list` shows what is.")
