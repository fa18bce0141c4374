"""How the catalog names a file."""

from pathlib import Path, PurePosixPath


def source_of(path: Path, home: Path) -> str:
    """Relative to the folder that holds the home if it lies beneath that, so that the two can move together."""
    return (path.relative_to(home.parent) if path.is_relative_to(home.parent) else path).as_posix()


def ancestors(source: str) -> list[str]:
    """The source and each folder above it. `.` is above all relative sources."""
    return [source, *map(str, PurePosixPath(source).parents)]
