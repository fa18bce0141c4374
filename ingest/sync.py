"""One run: make the index match the given paths and Documents."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ingest import readers
from ingest.intake import ChunkedFiles, Intake, by_source
from ingest.loaders import Loader, check_loaders
from ingest.metadata import GIVEN, Given, checked, touched
from ingest.ocr_cache import OcrCache
from ingest.plan import CUT_AGAIN, Plan, loader_of, make_plan
from ingest.report import Report, problem
from ingest.store import Store
from ingest.walk import Walk
from rag_memory.index.catalog import Catalog, File
from rag_memory.index.sources import ancestors, meanings, not_indexed, scope_of, source_of
from rag_memory.index.space import wrong_embedder
from rag_memory.index.writer import Writer, writing
from rag_memory.models.embedder import Embedder
from rag_memory.models.embeddings import configure

if TYPE_CHECKING:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings

    from ingest.chunking import Window

FILES, SCANS = "files", "scanned pages"

SERVER_SOURCE_BYTES = 2000
"""PostgreSQL cannot index a much longer key."""


@dataclass
class Sync:
    catalog: Catalog
    embedder: Embedder
    roots: Sequence[Path] = ()
    """Resolved paths."""
    documents: Sequence[Document] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    loaders: Mapping[str, Loader] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    on_progress: Callable[[str, float, int], None] = lambda what, done, total: None
    """Given what is being read (FILES, and then SCANS), how many are done, and how many there are."""

    def __post_init__(self) -> None:
        self.roots = list(dict.fromkeys(self.roots))
        self.loaders = {"." + suffix.lower().lstrip("."): loader for suffix, loader in self.loaders.items()}
        check_loaders(self.loaders)
        self.metadata = checked(self.metadata)
        self._ocr_cache = OcrCache(self.catalog.folder)
        self._home = self.catalog.settings.home

    @classmethod
    def configured(cls, embeddings: Embeddings | str | None, settings: dict[str, Any], **work: Any) -> Sync:
        loaded, embedder = configure(embeddings, settings)
        return cls(Catalog(loaded), embedder, **work)

    def dry_run(self) -> Report:
        exists = self.catalog.exists()
        known = self.catalog.files() if exists else {}
        if exists:
            self._check_embedder()
        report = Report(chunks=self.catalog.size() if exists else 0)
        plan = self._plan(known, self._homes() if exists else [self._home], report)
        for file in plan.read.values():
            report.note(file._replace(chunks=1), known.get(file.source))
        return report

    def run(self, *, rebuild: bool = False) -> Report:
        if rebuild and not (self.roots or self.documents or self.catalog.exists()):
            raise self.catalog.missing()
        report = Report()
        with writing(self.catalog) as writer:
            store = Store(self.catalog, writer, self.embedder)
            if rebuild:
                # Chunks are cut to a local embedder's window. A service takes them as they are, and charges for more.
                if self.embedder.tokenizer:
                    writer.restamp({source: f.stamp + CUT_AGAIN for source, f in self.catalog.files().items()})
                store.rebuild()
            else:
                self._check_embedder()
                # A follower that is ahead of a restored catalog shows only until new chunks take the same ids.
                store.catch_up()
            known, homes = self.catalog.files(), self._homes()
            plan = self._plan(known, homes, report)
            documents = by_source(self.documents)
            intake = Intake(known, self._give_metadata(writer, plan, known, documents), report)
            if plan.read:
                store.add(self._read(plan, intake), self._progress(FILES, len(plan.read)))
            store.add(self._chunk_documents(documents, intake), lambda files: None)
            # Removing follows adding, so that a renamed file's text is never absent.
            scans = {plan.read[path].hash for path in intake.scans}
            renamed_scans = [source for source in plan.remove if known[source].hash in scans]
            writer.remove([source for source in plan.remove if known[source].hash not in scans])
            writer.restamp(plan.restamp)
            writer.set_fact("homes", list(map(str, homes)))
            if scans:
                self._scan(plan, intake, store)
                writer.remove(renamed_scans)
            self._forget_removed(writer)
            store.finish(may_embed=True)
            report.chunks, report.embedded = self.catalog.size(), store.embedded
        return report

    def listing(self, names: Sequence[str]) -> list[File]:
        """The indexed files beneath the names, or all of them."""
        if not self.catalog.exists():
            raise self.catalog.missing()
        known = self.catalog.files()
        wanted = self._named(names, known) if names else known
        return [file for source, file in known.items() if file.chunks and source in wanted]

    def remove(self, names: Sequence[str], *, dry_run: bool = False) -> Report:
        if dry_run:
            return Report(removed=len(self.listing(names)), chunks=self.catalog.size())
        if not self.catalog.exists():
            raise self.catalog.missing()
        with writing(self.catalog) as writer:
            store, known = Store(self.catalog, writer, self.embedder), self.catalog.files()
            gone = self._named(names, known)
            store.catch_up()
            writer.remove(sorted(gone))
            self._forget_removed(writer)
            store.finish(may_embed=False)
            return Report(removed=sum(bool(known[source].chunks) for source in gone), chunks=self.catalog.size())

    def _named(self, names: Sequence[str], known: dict[str, File]) -> set[str]:
        """The sources beneath files or folders, named by their paths on disk or as they are listed."""
        beneath, named = defaultdict(list), set()
        for source in known:
            for above in ancestors(source):
                beneath[above].append(source)
        for name in names:
            readings = ([s for above in scope for s in beneath[above]] for scope in meanings(name, self._home))
            if not (sources := next(filter(None, readings), None)):
                raise not_indexed(name)
            named.update(sources)
        return named

    def _check_embedder(self) -> None:
        """By name only, which loads no model. The vectors are compared before any new one is stored."""
        space = self.catalog.space()
        if space and space.name != self.embedder.name and self.catalog.size():
            raise wrong_embedder(space, self.embedder)

    def _homes(self) -> list[Path]:
        # Hosts that share a catalog each have their own home, so a different one is no sign of a move.
        former = [] if self.catalog.schema else self.catalog.fact("homes") or []
        return [*(Path(home) for home in former if Path(home) != self._home), self._home]

    def _plan(self, known: dict[str, File], homes: list[Path], report: Report) -> Plan:
        def loader_for(path: Path) -> str:
            loader = self.loaders.get(path.suffix.lower(), "")
            return loader if isinstance(loader, str) else getattr(loader, "__name__", "a loader")

        def is_supported(path: Path) -> bool:
            return readers.is_supported(path) or bool(
                loader_for(path) or loader_of(known.get(source_of(path, self._home)))
            )

        found = Walk(self.roots, self._home, is_supported, self.include, self.exclude).run()
        plan = make_plan(found, known, self.roots, homes, loader_for)
        report.skipped += (problem(source_of(path, self._home), reason) for path, reason in found.skipped.items())
        report.failed += (problem(*failure) for failure in plan.failed.items())
        report.removed = sum(bool(known[source].chunks) for source in plan.remove)
        for file in plan.same:
            report.unchanged += bool(file.chunks)
            report.pass_on_remark(file)
        return plan

    def _give_metadata(self, writer: Writer, plan: Plan, known: dict[str, File], documents: Iterable[str]) -> Given:
        """Record this run's metadata, and bring that of the unchanged files up to date."""
        given = Given(self.catalog.fact(GIVEN))
        before = json.dumps(given.by_source)
        removed = {known[source].hash: source for source in plan.remove}
        for file in plan.read.values():
            if file.source not in known and file.hash in removed:
                given.follow(removed[file.hash], file.source)
        if self.include or self.exclude:
            targets = {file.source for file in (*plan.same, *plan.read.values())}
        else:
            targets = {source for root in self.roots for source in scope_of(root, self._home)}
        given.give(targets.union(documents), dict(self.metadata))
        if json.dumps(given.by_source) != before:
            writer.set_fact(GIVEN, given.by_source)
        files = (file for file in plan.same if given.by_source or file.source in plan.restamp)
        wanted = ((file, given.over(touched(file, plan.restamp.get(file.source)), file.source)) for file in files)
        writer.describe({file.source: metadata for file, metadata in wanted if metadata != file.metadata})
        return given

    def _read(self, plan: Plan, intake: Intake) -> ChunkedFiles:
        from ingest.worker import Reader

        with Reader(self._window(), self.loaders) as reader, ThreadPoolExecutor(1) as aside:
            if self.embedder.tokenizer:  # a local encoder loads while the first files are read
                aside.submit(self.embedder.probe)
            for path, result in reader.read(plan.read):
                yield from intake.file(path, plan.read[path], result)

    def _scan(self, plan: Plan, intake: Intake, store: Store) -> None:
        """OCR takes seconds a page, so it comes last, and each file is stored as soon as it is read."""
        from ingest.worker import Reader

        store.catch_up()
        advance = self._progress(SCANS, sum(intake.scans.values()))
        with Reader(self._window()) as reader:
            for path in sorted(intake.scans, key=intake.scans.__getitem__):
                result = reader.scan(path, self._ocr_cache, lambda: advance(1))
                store.add(intake.file(path, plan.read[path], result), lambda files: None)

    def _chunk_documents(self, documents: Mapping[str, Sequence[Document]], intake: Intake) -> ChunkedFiles:
        for source, its_documents in documents.items():
            if self.catalog.schema and len(source.encode()) > SERVER_SOURCE_BYTES:
                reason = f"its source is over {SERVER_SOURCE_BYTES:,} bytes; shorten it"
                intake.report.failed.append(problem(source, reason))
            else:
                yield from intake.documents(source, its_documents, self._window)

    def _forget_removed(self, writer: Writer) -> None:
        """Drop what was kept for files that are gone."""
        given = Given(self.catalog.fact(GIVEN))
        if given.by_source or self._ocr_cache.exists():
            files = self.catalog.files()
            self._ocr_cache.keep_only({file.hash for file in files.values()})
            if given.keep_only(files):
                writer.set_fact(GIVEN, given.by_source)

    def _progress(self, what: str, total: int) -> Callable[[float], None]:
        done = 0.0

        def advance(step: float) -> None:
            nonlocal done
            done += step
            self.on_progress(what, done, total)

        advance(0)
        return advance

    def _window(self) -> Window:
        from ingest.chunking import Window

        return Window(self.embedder.tokens, self.embedder.tokenizer)
