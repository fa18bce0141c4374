"""One run: make the index match the given paths and Documents."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ingest import readers
from ingest.loaders import Loader, check_loaders
from ingest.plan import FROM_PYTHON, Plan, make_plan
from ingest.report import Problem, Report
from ingest.store import Store
from ingest.walk import Walk
from rag_memory.errors import InputError
from rag_memory.index.catalog import Catalog, File
from rag_memory.index.chunk import Chunk, digest
from rag_memory.index.sources import ancestors, source_of
from rag_memory.index.space import wrong_embedder
from rag_memory.index.writer import writing
from rag_memory.language import without_surrogates
from rag_memory.models.embeddings import Embedder, configure

if TYPE_CHECKING:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings

    from ingest.chunking import Window


@dataclass
class Sync:
    catalog: Catalog
    embedder: Embedder
    roots: Sequence[Path] = ()
    documents: Sequence[Document] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    loaders: Mapping[str, Loader] = field(default_factory=dict)
    on_progress: Callable[[float, int], None] = lambda done, total: None
    """Given how many files are done, and how many there are to read."""

    def __post_init__(self) -> None:
        self.roots = list(dict.fromkeys(root.expanduser().resolve() for root in self.roots))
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
            store, known, homes = Store(self.catalog, writer, self.embedder), self.catalog.files(), self._homes()
            space = self.catalog.space()
            if rebuild:
                store.rebuild()
                # Chunks are cut to a local embedder's window. A service takes them as they are, and charges for more.
                if self.embedder.tokenizer:
                    known = {s: f._replace(stamp="", hash="") for s, f in known.items()}
            elif space and space.name != self.embedder.name and self.catalog.size():
                raise wrong_embedder(space, self.embedder)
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

    def listing(self) -> list[File]:
        """The indexed files beneath the roots, or all of them."""
        if not self.catalog.exists():
            raise self.catalog.missing()
        known = self.catalog.files()
        wanted = {source for root in self.roots for source in _beneath(source_of(root, self._home), known)}
        return [file for source, file in known.items() if file.chunks and (source in wanted or not self.roots)]

    def remove(self, names: Sequence[str | os.PathLike[str]], *, dry_run: bool = False) -> Report:
        """Take files or folders out of the index, by their paths on disk or as they are listed."""
        if not self.catalog.exists():
            raise self.catalog.missing()
        with writing(self.catalog) as writer:
            store, known, gone = Store(self.catalog, writer, self.embedder), self.catalog.files(), set()
            for name in map(str, names):
                on_disk = source_of(Path(name).expanduser().resolve(), self._home)
                beneath = _beneath(on_disk, known) or ({name} & known.keys()) or _beneath(name.rstrip("/"), known)
                if not beneath:
                    raise InputError(f"Nothing is indexed under {name}. `python -m ingest --list` shows what is.")
                gone |= beneath
            if not dry_run:
                writer.remove(sorted(gone))
                store.finish()
            return Report(removed=len(gone), chunks=self.catalog.size())

    def _homes(self) -> list[Path]:
        # Hosts that share a catalog each have their own home, so a different one is no sign of a move.
        former = [] if self.catalog.schema else self.catalog.fact("homes") or []
        return [*(Path(home) for home in former if Path(home) != self._home), self._home]

    def _plan(self, known: dict[str, File], homes: list[Path], report: Report) -> Plan:
        def is_supported(path: Path) -> bool:
            return path.suffix.lower() in self.loaders or readers.is_supported(path)

        def reader_for(path: Path) -> str:
            loader = self.loaders.get(path.suffix.lower(), "")
            return f"{readers.VERSION} {loader if isinstance(loader, str) else getattr(loader, '__name__', 'loader')}"

        found = Walk(self.roots, self._home, is_supported, self.include, self.exclude).run()
        plan = make_plan(found, known, self.roots, homes, reader_for)
        report.skipped += (_problem(source_of(path, self._home), reason) for path, reason in found.skipped.items())
        report.failed += (_problem(*failure) for failure in plan.failed.items())
        report.removed = sum(bool(known[source].chunks) for source in plan.remove)
        for file in plan.same:
            report.unchanged += bool(file.chunks)
            _pass_on_remark(file, report)
        return plan

    def _read(self, plan: Plan, known: dict[str, File], report: Report) -> Iterator[tuple[File, list[Chunk]]]:
        from ingest.worker import Reader, Reading

        with Reader(self._window(), self.loaders) as reader:
            for path, result in reader.read(plan.read):
                file = plan.read[path]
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
            content = json.dumps([(d.page_content, d.metadata) for d in documents], default=str, skipkeys=True)
            file, old = File(source, digest(content.encode()), "", FROM_PYTHON), known.get(source)
            if old and old.chunks and old.hash == file.hash:
                report.unchanged += 1
                continue
            chunks = chunk_documents(documents, self._window())
            if chunks:
                _count(report, old)
            file = file._replace(chunks=len(chunks), remark="" if chunks else "it has no text")
            _pass_on_remark(file, report)
            yield file, chunks

    def _window(self) -> Window:
        from ingest.chunking import Window

        return Window(self.embedder.tokens, self.embedder.tokenizer)


def _beneath(path: str, known: dict[str, File]) -> set[str]:
    return {source for source in known if path in ancestors(source)}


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
