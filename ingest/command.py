"""`python -m ingest`: parses the call, runs it, and prints."""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from ingest.report import Report
from rag_memory.cli import Parser, add_settings, given_settings, print_json, printable
from rag_memory.errors import RagMemoryError
from rag_memory.index.sources import resolved
from rag_memory.settings import Settings

if TYPE_CHECKING:
    from ingest.sync import Sync
    from rag_memory.index.catalog import File

SECONDS_BETWEEN_LINES = 60
SETTINGS = [
    "home",
    "collection",
    *(name for name in Settings.model_fields if name.startswith(("embeddings", "multilingual", "catalog", "chroma"))),
    "timeout",
    "retries",
    "store_timeout",
]


def make_parser() -> Parser:
    parser = Parser(prog="python -m ingest", description="Make the index match the given files and folders.")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files and folders")
    for name, meaning in (("include", "read only"), ("exclude", "do not read")):
        parser.add_argument(
            f"--{name}", action="append", default=[], metavar="GLOB", help=f"{meaning} files that match"
        )
    parser.add_argument(
        "--loader", action="append", default=[], metavar=".EXT=NAME", help="read .EXT with a LangChain loader"
    )
    parser.add_argument(
        "--metadata", action="append", default=[], metavar="KEY=VALUE", help="tag the paths, for filters; KEY= untags"
    )
    parser.add_argument("--dry-run", action="store_true", help="count what would change, and change nothing")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="list the indexed files")
    mode.add_argument("--remove", action="store_true", help="take the paths out of the index")
    mode.add_argument("--rebuild", action="store_true", help="rebuild the index, moving it to the configured embedder")
    mode.add_argument("--watch", action="store_true", help="keep running, and follow changes to the paths")
    add_settings(parser, SETTINGS)
    return parser


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    if not (args.paths or args.list or args.rebuild):
        parser.error("Name a file or folder")
    if args.dry_run and (args.rebuild or args.watch):
        parser.error("--dry-run does not go with --rebuild or --watch")
    if args.remove and (args.include or args.exclude):
        parser.error("--remove takes out all that the paths hold, so name those in place of --include or --exclude")
    if not all("=" in loader for loader in args.loader):
        parser.error("A loader is given as .EXT=NAME, as in .xml=UnstructuredXMLLoader")
    if args.metadata and (args.list or args.remove or not args.paths):
        parser.error("--metadata goes with the paths to ingest, and not with --list or --remove")
    if not all(pair.partition("=")[0].strip() and "=" in pair for pair in args.metadata):
        parser.error("Metadata is given as KEY=VALUE, as in year=2025")
    from ingest.metadata import parse_pairs
    from ingest.sync import Sync

    sync = Sync.configured(
        None,
        given_settings(args),
        roots=[resolved(path) for path in args.paths],
        include=args.include,
        exclude=args.exclude,
        loaders=dict(loader.split("=", 1) for loader in args.loader),
        metadata=parse_pairs(args.metadata),
    )
    if args.list:
        return _list(sync.listing(args.paths), args.json)
    if args.remove:
        return _show(sync.remove(args.paths, dry_run=args.dry_run), args)
    if args.dry_run:
        return _show(sync.dry_run(), args)
    if args.watch:
        return _watch(sync, args)
    report = _run(sync, args)
    status = _show(report, args)
    if args.paths and not (status or report.added or report.updated or report.unchanged or report.removed):
        where = ", ".join(map(str, sync.roots))
        cure = "Add documents there, or check .gitignore, --include and --exclude"
        raise RagMemoryError(f"Nothing to index in {where}. {cure}.")
    return status


def _run(sync: Sync, args: argparse.Namespace) -> Report:
    with _progress_bar() as sync.on_progress:
        return sync.run(rebuild=args.rebuild)


def _watch(sync: Sync, args: argparse.Namespace) -> int:
    from ingest.watch import Watch

    watch = Watch(sync.roots, sync.catalog.settings.home)
    for runs, _ in enumerate(watch):
        try:
            _show(_run(sync, args), args)
        except RagMemoryError as error:
            if not runs:
                raise
            print(printable(str(error)), file=sys.stderr)
            watch.retry_later()
    return 0


def _list(files: list[File], as_json: bool) -> int:
    if as_json:
        listed = [{"path": f.source, "chunks": f.chunks, "metadata": json.loads(f.metadata)} for f in files]
        print_json({"files": listed})
    else:
        for file in files:
            print(f"{file.chunks:>7}  {printable(file.source)}")
    return 0


def _show(report: Report, args: argparse.Namespace) -> int:
    if args.json:
        print_json(asdict(report))
    else:
        for label, problems in (
            ("Skipped", report.skipped),
            ("Partly read", report.warnings),
            ("Failed", report.failed),
        ):
            for problem in problems:
                print(printable(f"{label} {problem['path']}: {problem['reason']}"))
        print(
            f"{'Dry run: ' * args.dry_run}{report.added} added, {report.updated} updated, "
            f"{report.unchanged} unchanged, {report.removed} removed, {len(report.skipped)} skipped, "
            f"{len(report.failed)} failed. The index holds {report.chunks} chunks.",
            flush=True,
        )
    return 1 if report.failed else 0


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float, int], None]]:
    """Appears only once there is something to read. A log gets a line a minute, and only while OCR runs."""
    from ingest.sync import SCANS

    with ExitStack() as stack:
        bar, next_line_at = None, 0.0

        def update(what: str, done: float, total: int) -> None:
            nonlocal bar, next_line_at
            total = max(total, int(done))  # a TIFF counts as one page until it is opened
            if not sys.stderr.isatty():
                if what == SCANS and time.monotonic() >= next_line_at:
                    next_line_at = time.monotonic() + SECONDS_BETWEEN_LINES
                    print(f"Reading {what}: {done:.0f} of {total}", file=sys.stderr, flush=True)
                return
            if bar is None:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                bar.add_task("")
            if not done:
                bar.reset(bar.task_ids[0])
            bar.update(bar.task_ids[0], description=f"Reading {total} {what}", completed=done, total=total)

        yield update
