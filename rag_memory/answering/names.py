"""Names for files that tell them apart, and give away as little as possible of the folders above."""

from collections import Counter
from collections.abc import Sequence

from langchain_core.documents import Document


def sources_of(passages: Sequence[Document]) -> list[str]:
    return [str(passage.metadata.get("source", "")) for passage in passages]


def shown_paths(sources: Sequence[str]) -> list[str]:
    """A relative path whole. An absolute one, or a URL, may run through folders that were never ingested."""
    return [
        name if _is_absolute(source) else source for source, name in zip(sources, short_names(sources), strict=True)
    ]


def short_names(sources: Sequence[str]) -> list[str]:
    """Each file's name, with its folder if the files' folders differ, and with more where two would be alike."""
    paths = {source: source.replace("\\", "/").split("/") for source in sources}
    depth = 1 + (len({tuple(parts[:-1]) for parts in paths.values()}) > 1)
    names: dict[str, str] = {}
    while paths:
        ends = {source: "/".join(parts[-depth:]) for source, parts in paths.items()}
        counts = Counter(ends.values())
        names |= {source: end for source, end in ends.items() if counts[end] == 1 or depth >= len(paths[source])}
        paths, depth = {source: parts for source, parts in paths.items() if source not in names}, depth + 1
    return [names[source] for source in sources]


def _is_absolute(source: str) -> bool:
    return source.startswith(("/", "\\", "~", "..")) or ":" in source.partition("/")[0]
