"""Puts chunks into the catalog, embedding only text that it has never seen, and has the followers catch up."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from rag_memory.index.catalog import Catalog, File, Space
from rag_memory.index.chroma import chroma_for
from rag_memory.index.chunk import Chunk
from rag_memory.index.keywords import Keywords
from rag_memory.index.progress import WORN_SHARE
from rag_memory.index.space import is_from, new_space, wrong_embedder
from rag_memory.index.stand_ins import expect_stand_ins, replace_stand_ins
from rag_memory.index.writer import Writer
from rag_memory.models.embedder import Embedder

CHUNKS_A_COMMIT = 512
CHUNKS_A_CATCH_UP = 4000

OnProgress = Callable[[float], None]


class Store:
    def __init__(self, catalog: Catalog, writer: Writer, embedder: Embedder) -> None:
        self._catalog, self._writer, self._embedder = catalog, writer, embedder
        self.embedded = 0

    def add(self, files: Iterable[tuple[File, Sequence[Chunk]]], on_files_done: OnProgress) -> None:
        """Each file is stored whole or not at all, and vectors are stored as they arrive."""
        behind, first_removal = 0, self._catalog.head().removal
        for group in _groups(files):
            chunks = [chunk for _, its_chunks in group for chunk in its_chunks]
            for share in self._embed(self._space, chunks) if chunks else [1.0]:
                on_files_done(share * len(group))
            self._writer.replace(group)
            behind += len(chunks)
            if behind >= CHUNKS_A_CATCH_UP:
                # A run that replaces this much ends in a new build anyway, and one is enough.
                if self._catalog.head().removal - first_removal <= WORN_SHARE * self._catalog.size():
                    self.catch_up()
                behind = 0

    def rebuild(self) -> None:
        """Move to this embedder. The old vectors serve until all the new ones are stored."""
        candidates = (self._catalog.space(), (begun := self._catalog.fact("next space")) and Space(*begun))
        space = next((s for s in candidates if s and is_from(s, self._embedder)), None) or new_space(self._embedder)
        self._writer.set_fact("next space", space)
        for page in self._catalog.added(0, self._catalog.head().chunk):
            for _ in self._embed(space, [stored.chunk for stored in page]):
                pass
        self._writer.start_epoch(space)

    def finish(self, *, may_embed: bool) -> None:
        self._writer.sweep()
        if may_embed:
            self.embedded += replace_stand_ins(self._catalog, self._writer, self._embedder)
        self.catch_up()

    def catch_up(self) -> None:
        if not self._catalog.space():
            return
        Keywords(self._catalog).catch_up()
        chroma_for(self._catalog).catch_up()

    @cached_property
    def _space(self) -> Space:
        space = self._catalog.space()
        if space and is_from(space, self._embedder):
            return space
        if space and self._catalog.size():
            raise wrong_embedder(space, self._embedder)
        space = new_space(self._embedder)
        self._writer.start_epoch(space)
        return space

    def _embed(self, space: Space, chunks: Sequence[Chunk]) -> Iterable[float]:
        """Yields the share of the work that each step completes."""
        texts = {chunk.hash: chunk.text for chunk in chunks}
        known = self._catalog.embedded(space, texts)
        hashes = {text: key for key, text in texts.items() if key not in known}
        expect_stand_ins(self._catalog, self._writer, self._embedder, hashes)
        for batch, vectors in self._embedder.documents(list(hashes)):
            if vectors.shape[1] != len(space.probe):
                raise wrong_embedder(space, self._embedder)
            self._writer.add_vectors(space, {hashes[text]: v.tobytes() for text, v in zip(batch, vectors, strict=True)})
            self.embedded += len(batch)
            yield len(batch) / len(hashes)
        if not hashes:
            yield 1


def _groups(files: Iterable[tuple[File, Sequence[Chunk]]]) -> Iterable[list[tuple[File, Sequence[Chunk]]]]:
    group, size = [], 0
    for file in files:
        group.append(file)
        size += max(1, len(file[1]))
        if size >= CHUNKS_A_COMMIT:
            yield group
            group, size = [], 0
    if group:
        yield group
