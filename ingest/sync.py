"""One run: make the index match the given paths and Documents."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ingest import readers
from ingest.loaders import Loader, check_loaders
from ingest.plan import CUT_AGAIN, FROM_PYTHON, Plan, loader_of, make_plan
from ingest.report import Problem, Report
from ingest.store import Store
from ingest.walk import Walk
from rag_memory.index.catalog import Catalog, File
from rag_memory.index.chunk import Chunk, digest
from rag_memory.index.sources import ancestors, meanings, not_indexed, source_of
from rag_memory.index.space import PROBE, wrong_embedder
from rag_memory.index.writer import writing
from rag_memory.models.embedder import Embedder
from rag_memory.models.embeddings import configure
from rag_memory.text.scripts import without_surrogates

if TYPE_CHECKING:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings

    from ingest.chunking import Window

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
    on_progress: Callable[[float, int], None] = lambda done, total: None
    """Given how many files are done, and how many there are to read."""

    def __post_init__(self) -> None:
        self.roots = list(dict.fromkeys(self.roots))
        self.loaders = {"." + suffix.lower().lstrip("."): loader for suffix, loader in self.loaders.items()}
        check_loaders(self.loaders)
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
            _count(report, known.get(file.source))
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
            done = 0.0

            def advance(files: float) -> None:
                nonlocal done
                done += files
                self.on_progress(done, len(plan.read))

            if plan.read:
                advance(0)
                store.add(self._read(plan, known, report), advance)
            store.add(self._chunk_documents(known, report), lambda files: None)
            # Removing comes last, so that a renamed file's text is never absent.
            writer.remove(plan.remove)
            writer.restamp(plan.restamp)
            writer.set_fact("homes", list(map(str, homes)))
            store.finish()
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
            store.finish()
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
        report.skipped += (_problem(source_of(path, self._home), reason) for path, reason in found.skipped.items())
        report.failed += (_problem(*failure) for failure in plan.failed.items())
        report.removed = sum(bool(known[source].chunks) for source in plan.remove)
        for file in plan.same:
            report.unchanged += bool(file.chunks)
            _pass_on_remark(file, report)
        return plan

    def _read(self, plan: Plan, known: dict[str, File], report: Report) -> Iterator[tuple[File, list[Chunk]]]:
        from ingest.worker import Reader, Reading

        with Reader(self._window(), self.loaders) as reader, ThreadPoolExecutor(1) as aside:
            if self.embedder.tokenizer:  # a local encoder loads while the first files are read
                aside.submit(self.embedder.query, PROBE)
            for path, result in reader.read(plan.read):
                file = plan.read[path]
                if result.seen:
                    file = file._replace(hash=result.seen.hash, stamp=result.seen.stamp)
                old = known.get(file.source)
                had_text = bool(old and old.chunks)
                if isinstance(result, Reading):
                    _count(report, old)
                    file, chunks = file._replace(remark="; ".join(result.warnings)), result.chunks
                elif result.failed or (had_text and not result.empty):
                    kept = "; its earlier text stays in the index" if had_text else ""
                    report.failed.append(_problem(file.source, result.reason + kept))
                    continue
                else:
                    report.removed += had_text
                    file, chunks = file._replace(remark=result.reason), []
                file = file._replace(chunks=len(chunks))
                _pass_on_remark(file, report)
                yield file, chunks

    def _chunk_documents(self, known: dict[str, File], report: Report) -> Iterator[tuple[File, list[Chunk]]]:
        if not self.documents:
            return
        from ingest.chunking import chunk_documents

        by_source: dict[str, list[Document]] = {}
        for document in self.documents:
            source = document.metadata.get("source") or document.id
            source = source or f"document-{digest(without_surrogates(document.page_content).encode())}"
            by_source.setdefault(without_surrogates(str(source)).replace("\0", ""), []).append(document)
        for source, documents in by_source.items():
            if self.catalog.schema and len(source.encode()) > SERVER_SOURCE_BYTES:
                report.failed.append(_problem(source, f"its source is over {SERVER_SOURCE_BYTES:,} bytes; shorten it"))
                continue
            content = json.dumps([(d.page_content, d.metadata) for d in documents], default=str, skipkeys=True)
            file, old = File(source, digest(content.encode()), "", FROM_PYTHON), known.get(source)
            if old and old.chunks and (old.hash, old.stamp) == (file.hash, file.stamp):
                report.unchanged += 1
                continue
            chunks = chunk_documents(documents, self._window())
            if chunks:
                _count(report, old)
            elif old and old.chunks:
                report.removed += 1
            file = file._replace(chunks=len(chunks), remark="" if chunks else "it has no text")
            _pass_on_remark(file, report)
            yield file, chunks

    def _window(self) -> Window:
        from ingest.chunking import Window

        return Window(self.embedder.tokens, self.embedder.tokenizer)


def _count(report: Report, old: File | None) -> None:
    if old and old.chunks:
        report.updated += 1
    else:
        report.added += 1


def _pass_on_remark(file: File, report: Report) -> None:
    if file.remark:
        (report.warnings if file.chunks else report.skipped).append(_problem(file.source, file.remark))


def _problem(path: str, reason: str) -> Problem:
    return {"path": without_surrogates(path), "reason": reason}
