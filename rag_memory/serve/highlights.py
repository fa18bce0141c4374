"""Finds the sentences, table rows and lines of code in a passage that another text quotes or rewords."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rag_memory.serve.markup import Node, parse
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms

MIN_COSINE = 0.3
"""Below it nothing is marked, since a mark says that these words are the answer's source."""

MAX_CLAIMS = 100
EXCERPT_CHARACTERS = 240


@dataclass(frozen=True, eq=False)
class _Span:
    block: Node
    start: int
    stop: int
    """Counted in the characters of the block's leaves."""
    text: str


def highlight(passage: Node, claims: Iterable[str]) -> bool:
    """Put a `mark` around the best match of each sentence of the claims. False if nothing matches."""
    sentences = islice((span.text for claim in claims for span in _spans(parse(claim))), MAX_CLAIMS)
    found = {span for span, cosine in _best_matches(list(_spans(passage)), sentences) if cosine >= MIN_COSINE}
    for span in found:
        _mark(span.block, span.start, span.stop)
    return bool(found)


def excerpt(passage: str, question: str) -> str:
    """The sentence that has most in common with the question, as one line of plain text."""
    text = next((span.text for span, _ in _best_matches(list(_spans(parse(passage))), [question])), "")
    return text[:EXCERPT_CHARACTERS] + "…" * (len(text) > EXCERPT_CHARACTERS)


def _spans(node: Node) -> Iterator[_Span]:
    blocks = [child for child in node.children if isinstance(child, Node)]
    if node.tag == "tr":
        cells = ["".join(cell.leaves()) for cell in blocks]
        yield _Span(node, 0, sum(map(len, cells)), " ".join(" · ".join(cells).split()))
    elif node.tag in ("div", "blockquote", "ul", "ol", "li", "table", "tbody"):
        yield from (span for block in blocks for span in _spans(block))
    elif node.tag != "thead":  # a quoted row comes with its header, which may be far above it
        text, start = "".join(node.leaves()), 0
        for part in text.splitlines(keepends=True) if node.tag == "pre" else split_sentences(text):
            if part.strip():
                yield _Span(node, start, start + len(part.rstrip()), " ".join(part.split()))
            start += len(part)


def _best_matches(spans: Sequence[_Span], sentences: Iterable[str]) -> Iterator[tuple[_Span, float]]:
    """For each sentence, the span with the highest cosine, over terms that are weighted by their idf in the passage."""
    span_terms = {span: set(terms(span.text)) for span in spans}
    counts = Counter(term for found in span_terms.values() for term in found)

    def weight(found: set[str]) -> float:
        return math.fsum(math.log(1 + len(spans) / (counts[term] or 1)) for term in found)

    span_weights = {span: weight(found) for span, found in span_terms.items()}
    for sentence in sentences if spans else ():
        wanted = set(terms(sentence))
        total = weight(wanted)
        cosines = {s: weight(wanted & span_terms[s]) / (math.sqrt(total * span_weights[s]) or 1) for s in spans}
        # Terms leave out "not", so the exact words come first.
        exact = next((span for span in spans if span.text == sentence), None)
        yield (exact, 1.0) if exact else max(cosines.items(), key=lambda pair: pair[1])


def _mark(node: Node, start: int, stop: int) -> None:
    children: list[Node | str] = []
    for child in node.children:
        size = len(child) if isinstance(child, str) else sum(map(len, child.leaves()))
        if stop <= 0 or start >= size:
            children.append(child)
        elif isinstance(child, str):
            first = max(start, 0)
            children += filter(None, (child[:first], Node("mark", [child[first:stop]]), child[stop:]))
        else:
            _mark(child, start, stop)
            children.append(child)
        start, stop = start - size, stop - size
    node.children = children
