"""ODS, which stores each cell as it is shown."""

from collections.abc import Iterator
from itertools import product

from ingest.readers.blocks import Block
from ingest.readers.limits import check_cells
from ingest.readers.office.odf import SPANS, Text, table_rows
from ingest.readers.office.sheets import Font, Sheet
from ingest.readers.package import Element, Package, attributes
from ingest.readers.tables import as_text

_MAX_COLUMNS = 16_384


def read(package: Package) -> Iterator[Block]:
    text = Text(package)
    for body in text.content.iterfind("{*}body/{*}spreadsheet"):
        for table in body.iterfind("{*}table"):
            yield from _sheet(table, text).blocks()
        yield from text.pictures(body)


def _sheet(table: Element, text: Text) -> Sheet:
    sheet, merges = Sheet(attributes(table).get("name", "")), []
    column_styles: list[str | None] = []
    for values in map(attributes, table.iter("{*}table-column")):
        times = min(int(values.get("number-columns-repeated", 1)), _MAX_COLUMNS - len(column_styles))
        column_styles += [values.get("default-cell-style-name")] * times
    top = 0
    for row in table_rows(table):
        row_values, left = attributes(row), 0
        rows = int(row_values.get("number-rows-repeated", 1))
        for cell in row:
            values = attributes(cell)
            height, width, columns = (int(values.get(f"number-{key}", 1)) for key in SPANS)
            if len(cell):
                default = row_values.get("default-cell-style-name") or next(iter(column_styles[left : left + 1]), None)
                style = text.style(values.get("style-name", default))
                shown = _dated(as_text(text.blocks(cell.iterfind("{*}p"), style)), values.get("date-value"))
                check_cells(rows * columns)
                for place in product(range(top, top + rows), range(left, left + columns)) if shown else ():
                    sheet.put(*place, shown, Font(bold=style.get("font-weight") == "bold"))
                if height * width > 1:
                    merges.append((top, left, top + height - 1, left + width - 1))
            left += columns
        top += rows
    for merge in merges:
        sheet.merge(*merge)
    return sheet


def _dated(shown: str, moment: str | None) -> str:
    """ISO 8601, unless a month is spelled out, since 1/2/24 can be read in two ways."""
    if (
        not moment
        or not shown
        or (any(map(str.isalpha, shown)) and sum(map(str.isdigit, shown)) < 5 and ":" not in shown)
    ):
        return shown
    day, _, time = moment.partition("T")
    return f"{day} {(time or '00:00:00')[: 2 + 3 * shown.count(':')]}" if ":" in shown else day
