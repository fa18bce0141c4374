"""Turns a text, or a question and a text, into an encoder's input."""

from collections.abc import Callable
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from rag_memory.models.hub import SENTENCEPIECE, read_config

Pair = tuple[str, str]
_XLM_PIECES = 250_000
_XLM_START, _XLM_END, _XLM_UNKNOWN = 0, 2, 3
_vocabularies: dict[bytes, Any] = {}


class Tokens(NamedTuple):
    ids: NDArray[np.int64]
    types: NDArray[np.int64]


def load_tokenizer(folder: Path) -> Callable[[str | Pair, int], Tokens]:
    """A function of a text and the most tokens to keep."""
    # XLM-RoBERTa's vocabulary takes 300 MB in `tokenizers`, and a fraction of that in SentencePiece.
    if (folder / SENTENCEPIECE).exists() and 0 < read_config(folder).get("vocab_size", 0) - _XLM_PIECES < 100:
        return partial(_xlm_tokens, _vocabulary(folder / SENTENCEPIECE))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    unknown = tokenizer.token_to_id("[UNK]")

    def tokens(text: str | Pair, window: int) -> Tokens:
        encoded = tokenizer.encode(text, padding=None, truncation=Truncation(max_length=window))
        ids, types = np.array(encoded.ids, np.int64), np.array(encoded.type_ids, np.int64)
        known = ids != unknown  # most of a Chinese text, to an English model: all cost and no meaning
        return Tokens(ids[known], types[known])

    return tokens


def _vocabulary(file: Path) -> Any:
    """Models that have the same file share one copy."""
    from sentencepiece import SentencePieceProcessor

    with file.open("rb") as stream:
        key = file_digest(stream, "blake2b").digest()
    if key not in _vocabularies:
        _vocabularies[key] = SentencePieceProcessor(model_proto=file.read_bytes())
    return _vocabularies[key]


def _xlm_tokens(vocabulary: Any, text: str | Pair, window: int) -> Tokens:
    def pieces(part: str) -> list[int]:
        return [piece + 1 if piece else _XLM_UNKNOWN for piece in vocabulary.encode(part)]

    if isinstance(text, str):
        inner = pieces(text)[: window - 2]
    else:
        (first, second), room = map(pieces, text), window - 4
        first = first[: max(room // 2, room - len(second))]
        inner = [*first, _XLM_END, _XLM_END, *second[: room - len(first)]]
    ids = np.array([_XLM_START, *inner, _XLM_END], np.int64)
    return Tokens(ids, np.zeros_like(ids))
