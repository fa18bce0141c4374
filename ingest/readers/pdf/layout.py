"""Turns pages of placed text into blocks, and carries tables and sentences over page breaks."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from ingest.readers.blocks import Block, Prose
from ingest.readers.cells import filled
from ingest.readers.forms import form_lines
from ingest.readers.pdf.aligned import with_tables
from ingest.readers.pdf.columns import regions
from ingest.readers.pdf.margins import drop_running_heads
from ingest.readers.pdf.page import IS_CJK, Line, Page, Span, lines_of
from ingest.readers.pdf.prose import Typography, text_blocks
from ingest.readers.pdf.rows import Grid, text_of
from ingest.readers.pdf.ruled import ruled_tables
from ingest.readers.tables import table_blocks
from rag_memory.text.sentences import split_sentences


def lay_out(pages: list[Page]) -> list[list[Block]]:
    """The blocks of each page."""
    usual = {ocr: Typography.of([page for page in pages if page.ocr == ocr]) for ocr in (False, True)}
    heads = drop_running_heads(pages, max(its.size for its in usual.values()))
    blocks: list[list[Block]] = []
    last: Line | Grid | None = None
    for page in pages:
        parts = list(_parts(page, usual[page.ocr], last))
        last = parts[-1] if parts else None
        blocks.append(list(_blocks(parts, usual[page.ocr])))
    for its_blocks, following in pairwise(blocks):
        _finish_sentence(its_blocks, following)
    for its_blocks, head, page in zip(blocks, heads, pages, strict=True):
        for line in reversed(lines_of(head)):
            at = 0 if line.y < (page.top + page.bottom) / 2 else len(its_blocks)
            its_blocks.insert(at, Prose(line.text))
    return blocks


def _parts(page: Page, usual: Typography, last: Line | Grid | None) -> Iterator[Line | Grid]:
    """The page's lines and tables in reading order. `last` is what the page before ended with."""
    grids, spans = ruled_tables(page)
    for region in regions([*spans, *grids], usual.size):
        before = last if isinstance(last, Grid) else None
        for is_grid, run in groupby(sorted(region, key=lambda item: item.top), lambda item: isinstance(item, Grid)):
            items = list(run)
            lines = lines_of(item for item in items if isinstance(item, Span))
            tables = [item for item in items if isinstance(item, Grid)]
            for last in tables if is_grid else with_tables(lines, page.horizontals, usual.code_is_mono, before):
                if before and isinstance(last, Grid):
                    _carry_header(before, last)
                before = None
                yield last


def _carry_header(before: Grid, table: Grid) -> None:
    """Give a table that goes on from the last page or column the header that it had there."""
    if len(table.columns) != len(before.columns):
        return
    shift = table.left - before.left
    if table.ruled and any(abs(a[1] + shift - b[1]) > 4 for a, b in zip(before.columns, table.columns, strict=True)):
        return
    header = before.rows[: before.header_rows()]
    names = [[text_of(cell) for cell in row] for row in header]
    has_its_own = [text_of(cell) for cell in table.rows[0]] in names or table.is_styled() or table.names_figures()
    if not has_its_own and (table.ruled or table.columns is before.columns):
        table.rows, table.underlined = header + table.rows, before.underlined


def _blocks(parts: list[Line | Grid], usual: Typography) -> Iterator[Block]:
    lines: list[Line] = []
    for part in parts:
        if isinstance(part, Line):
            lines.append(part)
            continue
        yield from text_blocks(lines, usual)
        lines = []
        if part.header_rows() or form_lines(part.cells()):
            yield from table_blocks(part.cells())
        elif len(part.columns) > 2:
            yield from table_blocks(part.cells(), header_rows=0)
        else:  # labels with their values, or terms with their meanings
            yield Prose("\n".join(_entry(*filled(row)) for row in part.cells() if any(row)))
    yield from text_blocks(lines, usual)


def _entry(label: str, value: str = "") -> str:
    needs_colon = value and ":" not in label and "：" not in label and label[-1] not in ".。"
    return f"- {label}{':' if needs_colon else ''} {value}".rstrip()


def _finish_sentence(page: list[Block], following: list[Block]) -> None:
    """Move the end of a sentence that runs over the page to the page where it starts."""
    if not (page and following and isinstance(last := page[-1], Prose) and isinstance(first := following[0], Prose)):
        return
    end, *rest = split_sentences(first.text)
    chinese = bool(IS_CJK.match(last.text[-1])) and last.text[-1] not in "。！？：；）" and len(last.text) > 20
    unfinished = last.text[-1].isalnum() or last.text[-1] == ","
    if (chinese or (unfinished and end[0].islower())) and end.rstrip().endswith((".", "?", "!", "。")):
        page[-1] = Prose(last.text + "\n" * (not chinese) + end)
        following[:1] = [Prose("".join(rest))] if rest else []
