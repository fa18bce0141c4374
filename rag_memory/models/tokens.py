"""Token counts: exact where tiktoken knows the model, and otherwise an estimate that errs high."""

import re
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from rag_memory.threads import in_background, shared

if TYPE_CHECKING:
    from tiktoken import Encoding

TokenCounter = Callable[[str], int]
MESSAGE_OVERHEAD = 8
"""What a chat template adds around one message."""

VOCABULARY_WAIT_SECONDS = 1
_MOST_EXACT_CHARACTERS = 500_000
"""tiktoken panics on a run of a million spaces."""

# Many vocabularies spend a token on each digit. Letters that touch digits or lack vowels are hashes, not words.
# Those of chat models have a token for each run of up to 16 spaces, at the least.
_PIECES = re.compile(
    r"[A-Za-z](?=[A-Za-z]?\d)|(?<=\d)[A-Za-z]|[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{1,5}|[A-Z]{1,2}|[a-z]{1,2}"
    r"| {2,16}| (?=\d)|[\x00-\x1f!-\x7f]"
)


def estimate_tokens(text: str) -> int:
    beyond_ascii = len(text.encode(errors="replace")) - len(text.encode("ascii", errors="ignore"))
    return len(_PIECES.findall(text)) + (beyond_ascii * 2 + 2) // 3


def token_counter(model: str | None) -> TokenCounter:
    """Counts for the named model. It estimates for as long as the vocabulary has not arrived."""
    if model is None:
        return estimate_tokens
    import tiktoken

    try:
        vocabulary = _load_vocabulary(tiktoken.encoding_name_for_model(model))
    except KeyError:
        return estimate_tokens

    def count(text: str) -> int:
        if not vocabulary.done() or vocabulary.exception() or len(text) > _MOST_EXACT_CHARACTERS:
            return estimate_tokens(text)
        # `encode` would raise on a special token such as <|endoftext|> in ordinary text.
        return len(vocabulary.result().encode_ordinary(text))

    return count


@shared
def _load_vocabulary(name: str) -> "Future[Encoding]":
    import tiktoken

    # tiktoken downloads with no timeout.
    vocabulary = in_background(lambda: tiktoken.get_encoding(name))
    wait([vocabulary], VOCABULARY_WAIT_SECONDS)
    return vocabulary


def shorten(text: str, tokens: int, count: TokenCounter) -> str:
    """The text if it fits, or else its longest start that fits with an ellipsis."""
    if count(text) <= tokens:
        return text
    low, high = 0, min(len(text), max(tokens, 0) * 16)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if count(text[:middle] + "…") <= tokens else (low, middle - 1)
    return text[:low] + "…" if low else ""
