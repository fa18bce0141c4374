import random
import struct

import numpy as np
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from rag_memory import build_recall_retriever
from rag_memory.memory import message_index
from rag_memory.memory.message_index import IndexCache
from rag_memory.memory.pieces import pieces_of
from rag_memory.models.embeddings import configure
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings


@pytest.fixture
def log(monkeypatch):
    monkeypatch.setattr(message_index, "SEGMENT_TURNS", 8)
    monkeypatch.setattr(message_index, "TURNS_A_READ", 11)
    log = open_log(load_settings())
    log.append("ada", [Turn(f"s{n // 5}", f"Shelf {n} holds part px{n}q.", "") for n in range(50)])
    return log


@pytest.fixture
def embedder():
    return configure(DeterministicFakeEmbedding(size=70), {})[1]


def recalled(question, k=1):
    retriever = build_recall_retriever(user_id="ada", k=k, embeddings=DeterministicFakeEmbedding(size=70))
    return [(found.page_content, found.metadata["score"]) for found in retriever.invoke(question)]


def test_pieces_hold_all_of_a_message_in_order_and_stay_few():
    rng, parts = random.Random(0), ["word ", "End. ", "句子。", "\n", "\n\n", "```\n", ", ", "x" * 900, "\ud800", "- "]
    for size in [*range(1, 400, 7), 30_000]:
        text = "A" + "".join(rng.choices(parts, [30, 5, 5, 2, 1, 1, 3, 0.1, 0.1, 1], k=size))
        pieces = pieces_of(Turn("s", text, ""))
        assert "".join("".join(text[p.start : p.stop] for p in pieces).split()) == "".join(text.split())
        assert len(pieces) <= 250


def test_a_new_process_reads_segments_and_ranks_as_the_one_that_built_them(log, monkeypatch):
    first, read, turns = recalled("px7q or px49q", 20), [], type(log).turns
    monkeypatch.setattr(
        type(log), "turns", lambda *args, **bounds: read.extend(found := turns(*args, **bounds)) or found
    )
    assert recalled("px7q or px49q", 20) == first
    assert {turn.number for turn in read} == {49, 50}


def test_segments_follow_a_deletion_and_keep_nothing_of_it(log, embedder):
    recalled("px7q")
    log.delete("ada", "s1")
    assert "px7q" not in str(recalled("px7q", 50)) and "px30q" in recalled("px30q")[0][0]
    with IndexCache(embedder).current(log, "ada") as index:
        numbers = np.concatenate([segment.rows["number"] for segment in index.segments])
    assert numbers.tolist() == [turn.number for turn in log.turns("ada")]


def test_an_index_larger_than_the_cache_is_not_evicted_by_another(log, embedder, monkeypatch):
    monkeypatch.setattr(message_index, "CACHED_BYTES", 1000)
    log.append("bea", [Turn("s", "Where is the ladder?", "")])
    cache, seen = IndexCache(embedder), []
    for user in ["ada", "bea"] * 3:
        with cache.current(log, user) as index:
            seen.append(index)
    assert seen[0].size > 1000 and len(set(seen)) == 2


def test_vectors_of_the_first_format_are_used_and_not_made_again(log, embedder, monkeypatch):
    vector, words = embedder.query("anything").astype("<f2").tobytes(), bytes(8)
    note = struct.pack("<?IIHH", False, 0, 0, len(vector), 2) + vector + words
    log.save_notes("ada", f"recall:1:{embedder.name}:70", {20: note}, 0)
    assert "px19q" in recalled("anything")[0][0]


def test_a_turn_whose_language_has_no_model_yet_is_embedded_by_a_later_process(log, embedder, monkeypatch):
    log.append("ada", [Turn("s", "钥匙在花盆下面。", "")])
    monkeypatch.setattr(embedder, "maps", lambda text: not text.isascii())
    for is_ready in (False, True):
        monkeypatch.setattr(embedder, "reads", lambda text, is_ready=is_ready: is_ready or text.isascii())
        with IndexCache(embedder).current(log, "ada") as index:
            assert index.encoded([51]).vectors.any() == is_ready
