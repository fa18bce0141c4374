"""How many table cells of a PDF come out with their row's label and their whole column name, and at what cost.

The truth is that of made-up reports, or of a manual's HTML edition: --manual MANUAL.pdf FOLDER_OF_HTML [GLOB].
"""

import argparse
import json
import re
import subprocess
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table_readers import READERS, Tables
from benchmarks.table_samples import write_samples

Fact = tuple[str, str, str]
"""A row's label, a column's name, and the value where they meet."""

_NOT_WORD = re.compile(r"[\W_]")


def plain(text: str) -> str:
    return _NOT_WORD.sub("", unicodedata.normalize("NFKC", text)).lower()


def facts(names: list[str], rows: list[list[str]]) -> Iterator[Fact]:
    for label, *values in filter(None, rows):
        label = label.rpartition(" / ")[2]  # without the heading that it is indented under
        for name, value in zip(names[1:], values, strict=False):
            if plain(label) and plain(value):
                yield plain(label), plain(name), plain(value)


def found_facts(tables: Tables, lenient: bool) -> set[Fact]:
    """A peer gives bare grids. It gets the credit for any of three rows as the header, or two with merged labels."""
    found: set[Fact] = set()
    for table in filter(None, tables):
        headers = table[:3] if lenient else table[:1]
        if lenient and len(table) > 1:
            top = [name or table[0][n - 1] for n, name in enumerate(table[0])]
            headers.append([f"{label} {name}" for label, name in zip(top, table[1], strict=False)])
        found.update(fact for names in headers for fact in facts(names, table))
    return found


def manual_facts(folder: Path, pattern: str = "*.html") -> set[Fact]:
    from lxml import html

    found: set[Fact] = set()
    for path in folder.glob(pattern):
        for table in html.fromstring(path.read_bytes()).xpath("//table[thead][not(.//*[@colspan or @rowspan])]"):
            names, *rows = ([cell.text_content() for cell in row] for row in table.xpath("*/tr"))
            found.update(facts(names, rows))
    return found


def compare(title: str, truth: dict[Path, set[Fact]], args: argparse.Namespace) -> None:
    total = sum(map(len, truth.values()))
    print(f"{title}: {total} cells")
    for name in args.readers:
        python = sys.executable if name == "ours" else args.peers_python
        script = Path(__file__).with_name("table_readers.py")
        done = json.loads(subprocess.check_output([python, "-P", script, name, *truth]))
        found = {path: found_facts(done["tables"][str(path)], lenient=name != "ours") for path in truth}
        right = sum(len(truth[path] & found[path]) for path in truth)
        print(f"  {name}: {right / total:.3f} right, {done['seconds']:.1f} CPU s", flush=True)
        if args.misses:
            print(Counter({path.stem: len(truth[path] - found[path]) for path in truth if truth[path] - found[path]}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=Path, metavar="FOLDER", help="where to keep the made-up reports")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--manual", nargs="+", action="append", default=[])
    parser.add_argument("--readers", nargs="+", choices=READERS, default=["ours"])
    parser.add_argument("--peers-python", default=sys.executable)
    parser.add_argument("--misses", action="store_true", help="count the missed cells of each file")
    args = parser.parse_args()
    if args.samples:
        (folder := args.samples / str(args.seed)).mkdir(parents=True, exist_ok=True)
        samples = write_samples(folder, args.seed)
        compare("made-up reports", {path: set(facts(s.names, s.rows)) for path, s in samples.items()}, args)
    for pdf, pages, *pattern in args.manual:
        compare(Path(pdf).name, {Path(pdf): manual_facts(Path(pages), *pattern)}, args)
