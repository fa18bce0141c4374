"""How much text an embedder takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# WordPiece counts a long run of letters, such as Base64, as one unknown token. Without a floor, a chunk has no limit.
_MAX_CHARACTERS_PER_TOKEN = 10


@dataclass(frozen=True, slots=True)
class Window:
    tokens: int
    """The most tokens that a chunk's text may have, without special tokens."""
    tokenizer: Path | None = None
    """The tokenizer.json to count with. Without one, tokens are estimated."""

    def count(self, text: str) -> int:
        """The tokens in `text`. Text that is plainly too long is not tokenized, and gets a lower bound."""
        least = -(-len(text) // _MAX_CHARACTERS_PER_TOKEN)
        return least if least > self.tokens else max(least, _counter(self.tokenizer)(text))


@cache
def _counter(path: Path | None) -> Callable[[str], int]:
    if path is None:
        from rag_memory.models.tokens import estimate_tokens

        return estimate_tokens

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.truncation = tokenizer.padding = None
    encode = tokenizer.compile().encode
    return lambda text: len(encode(text, add_special_tokens=False))
