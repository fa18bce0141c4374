"""Give a table of any format one header row of whole column names, and each row its label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ingest.readers.blocks import Block, Table


@dataclass(frozen=True, slots=True)
class Cell:
    """A merged cell is one object, which stands in every slot that it covers."""

    text: str


def table_blocks(rows: Iterable[Sequence[Cell | str]], header_rows: int | None = None) -> Iterator[Block]:
    """The blocks of a grid. Unless the file tells its number of `header_rows`, the cells do."""
    grid = [[cell if isinstance(cell, str) else cell.text for cell in row] for row in rows]
    if grid:
        depth = header_rows or 1
        names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*grid[:depth], strict=False)]
        yield Table((None, names), [(None, row) for row in grid[depth:]])
