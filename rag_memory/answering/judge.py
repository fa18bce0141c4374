"""Finds the excerpt that best answers a question, and the chance that its quotation is right."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from math import log, log1p, tanh

import numpy as np
from langchain_core.documents import Document

from rag_memory.answering.excerpts import Excerpt, excerpts_of
from rag_memory.answering.look_alikes import is_look_alike, label_pairs, name_pairs, word_pairs
from rag_memory.answering.names import sources_of
from rag_memory.answering.quotation import Quotation
from rag_memory.answering.scorers import Scorers
from rag_memory.text.dates import date_terms
from rag_memory.text.languages import language_of
from rag_memory.text.paths import path_terms, with_path
from rag_memory.text.scripts import UNSPACED
from rag_memory.text.terms import terms
from rag_memory.text.wording import search_terms

Features = Mapping[str, float]
Weights = Mapping[str, Mapping[str, Features]]
"""For each kind of scorer and each of the models `ranking`, `right` and `related`, a weight for each feature."""

WEIGHTS: Weights = json.loads(files(__package__).joinpath("weights.json").read_bytes())
"""Written by benchmarks/train_answers.py."""

SURE = 0.5
"""The least chance of being right at which a quotation is given as the answer."""

RELATED = 0.2
"""The least chance of being on the question's subject at which passages are offered instead."""

PASSAGES_READ, EXCERPTS_SCORED = 4, 14
QUESTION_CHARACTERS = 400
"""A long message asks at its end."""

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]++(?:[-.][^\W{UNSPACED}]++)*+")
_SPACE_IN_UNSPACED = re.compile(rf"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_DIGIT = re.compile(r"\d")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?:] ))[A-Z](?![A-Z])")


class Judge:
    """For one question. `resolved` is a follow-up with its subject filled in."""

    def __init__(
        self,
        scorers: Scorers,
        question: str,
        passages: Sequence[Document],
        resolved: str | None = None,
        weights: Weights = WEIGHTS,
    ) -> None:
        self._scorers, self._passages = scorers, passages[:PASSAGES_READ]
        self._own_words, self._question = question[-QUESTION_CHARACTERS:], (resolved or question)[-QUESTION_CHARACTERS:]
        self.excerpts = [e for number, passage in enumerate(self._passages, 1) for e in excerpts_of(passage, number)]
        self.scorer = scorers.for_texts(self._question, passages[0].page_content if passages else question)
        self._weights = weights[self.scorer.kind]

    @cached_property
    def quotation(self) -> Quotation | None:
        if not self.candidates:
            return None
        scores = np.array([_weighed(self._weights["ranking"], features) for features in self.candidates.values()])
        odds = np.exp(scores - scores.max())
        return Quotation(self.excerpts, dict(zip(self.candidates, odds / odds.sum(), strict=True)), self._own_words)

    @cached_property
    def chance(self) -> float:
        """That the quotation holds the answer."""
        if not self.quotation or self._is_stand_in(self.quotation.best) or self._is_look_alike(self.quotation.best):
            return 0
        # Across languages, no shared word vouches for the subject, and any author's name fits "Who wrote...?".
        return self.fit * (self._relatedness if self._is_across else 1)

    @cached_property
    def fit(self) -> float:
        """The chance by the best excerpt's evidence alone."""
        return _logistic(_weighed(self._weights["right"], self.evidence))

    @property
    def is_related(self) -> bool:
        if not self.quotation or (self.scorer.kind == "words" and not self.relation["words"]):
            return False
        has_names = bool(self._names) and not self._names_lacking(self.quotation.best)
        return has_names or self._relatedness >= RELATED

    @cached_property
    def candidates(self) -> dict[Excerpt, Features]:
        """The excerpts that the scorer reads, with the features that rank them."""
        competing = self._competing()
        found = {
            excerpt: {
                "words": self._share_held(self._terms[excerpt]),
                "own words": self._share_held(set(terms(excerpt.text))),
                "passage rank": log1p(excerpt.passage - 1),
                "opens paragraph": float(not before or before.paragraph != excerpt.paragraph),
            }
            for before, excerpt in zip([None, *self.excerpts], self.excerpts, strict=False)
            if excerpt in competing
        }
        shortlist = sorted(found, key=lambda e: -_weighed(_SHORTLISTING, found[e]))[:EXCERPTS_SCORED]
        scores = self.scorer.score(self._question, [*map(self._in_context, shortlist)]) if shortlist else ()
        return {excerpt: found[excerpt] | {"score": score} for excerpt, score in zip(shortlist, scores, strict=True)}

    @cached_property
    def evidence(self) -> Features:
        """The features that show whether the best excerpt answers."""
        assert self.quotation
        best, features = self.quotation.best, self.candidates[self.quotation.best]
        return {
            "bias": 1,
            "score": features["score"],
            "gain over subject": 0 if self._is_across else features["score"] - self._subject_score(best),
            "share quoted": self.quotation.share,
            "words": 0 if self._is_across else features["words"] ** 2,
            "lacks a name": float(not self._is_across and bool(self._names_lacking(best))),
        }

    @cached_property
    def relation(self) -> Features:
        """The features that show whether the passages are on the question's subject."""
        return {
            "bias": 1,
            "score": max(features["score"] for features in self.candidates.values()),
            "words": max(map(self._share_held, self._passage_terms)),
            "closeness": self._scorers.closeness(self._question, [p.page_content for p in self._passages[:2]]).max(),
        }

    def holds_all_of(self, text: str) -> bool:
        """Whether the best excerpt, with its headings, has every word of the text."""
        return bool(self.quotation and self._terms[self.quotation.best].issuperset(search_terms(text)))

    @property
    def _relatedness(self) -> float:
        return _logistic(_weighed(self._weights["related"], self.relation))

    @cached_property
    def _is_across(self) -> bool:
        assert self.quotation
        return language_of(self._question) != language_of(self._passages[self.quotation.best.passage - 1].page_content)

    def _subject_score(self, best: Excerpt) -> float:
        """A sentence that is only on the subject fits the words that it shares better than the whole question."""
        subject = _words_in(self._question, self._terms[best])
        return float(self.scorer.score(subject or ".", [self._in_context(best)])[0])

    def _competing(self) -> set[Excerpt]:
        """The scorers take one date or code for another. Words tell those apart."""
        lacking = {excerpt: self._figures_lacking(excerpt) for excerpt in self.excerpts}
        fewest = min(lacking.values(), default=0)
        return {excerpt for excerpt, count in lacking.items() if count == fewest}

    def _is_stand_in(self, best: Excerpt) -> bool:
        """Whether it lacks a name that is asked for, and is about something else of that kind or about nothing asked.

        That is one of several rows of a table, or a text on Q3 for a question on Q2.
        """
        if not (lacking := self._names_lacking(best)):
            return False
        rows = [other for other in self.candidates if other.kind == "row" and other.passage == best.passage]
        shapes = {_DIGIT.sub("0", term) for term in self._terms[best] - self._names}
        has_sibling = any(_DIGIT.sub("0", name) in shapes for name in lacking if _DIGIT.search(name))
        shares_nothing = self.scorer.kind == "english" and not self._share_held(self._passage_terms[best.passage - 1])
        return (best in rows and len(rows) > 1) or has_sibling or shares_nothing

    def _is_look_alike(self, best: Excerpt) -> bool:
        if best.kind == "row":
            return is_look_alike(word_pairs(self._question), label_pairs(best.text), self._terms[best])
        named = name_pairs(self._question), name_pairs(self._in_context(best))
        return is_look_alike(*named, self._passage_terms[best.passage - 1])

    def _in_context(self, excerpt: Excerpt) -> str:
        passage = self._passages[excerpt.passage - 1]
        return with_path(self._question, sources_of([passage])[0], _under_headings(excerpt, passage))

    @cached_property
    def _terms(self) -> dict[Excerpt, set[str]]:
        """Those of each excerpt, its lead-ins, headings and file."""
        of_files = [*map(_file_terms, self._passages)]
        return {
            e: of_files[e.passage - 1].union(terms(_under_headings(e, self._passages[e.passage - 1])))
            for e in self.excerpts
        }

    @cached_property
    def _passage_terms(self) -> list[set[str]]:
        return [_file_terms(passage).union(terms(passage.page_content)) for passage in self._passages]

    @cached_property
    def _idf(self) -> dict[str, float]:
        """Of the user's own words, among the excerpts. A word that none has counts most."""
        asked = search_terms(self._own_words) or search_terms(self._question)
        holders = Counter(term for held in self._terms.values() for term in held.intersection(asked))
        return {term: log(1 + len(self.excerpts) / (holders[term] + 1)) for term in asked}

    def _share_held(self, held: set[str]) -> float:
        return sum(idf for term, idf in self._idf.items() if term in held) / (sum(self._idf.values()) or 1)

    @cached_property
    def _names(self) -> set[str]:
        """The terms of the question's dates, and of its words with a capital or a digit."""
        words = _WORD.findall(_SENTENCE_START.sub(lambda letter: letter[0].lower(), self._question))
        names = [word for word in words if word != word.lower() or _DIGIT.search(word)]
        return {*date_terms(self._question), *(term for name in names for term in terms(name))}

    def _names_lacking(self, excerpt: Excerpt) -> set[str]:
        """A row stands alone. A sentence may leave a name to the rest of its passage."""
        held = self._terms[excerpt] if excerpt.kind == "row" else self._passage_terms[excerpt.passage - 1]
        return self._names - held

    def _figures_lacking(self, excerpt: Excerpt) -> int:
        return sum(bool(_DIGIT.search(name)) for name in self._names_lacking(excerpt))


_SHORTLISTING = {"words": 1, "own words": 0.3, "passage rank": -0.25}


def chances(scorers: Scorers, question: str, texts: Sequence[str]) -> list[float]:
    """For each text by itself, the chance that it answers."""
    return [Judge(scorers, question, [Document(text)]).chance for text in texts]


def _under_headings(excerpt: Excerpt, passage: Document) -> str:
    text = " ".join(each.text for each in (*excerpt.lead_ins, excerpt))
    return f"{heading}\n{text}" if (heading := passage.metadata.get("heading")) else text


def _file_terms(passage: Document) -> set[str]:
    return {*path_terms(sources_of([passage])[0]), *terms(str(passage.metadata.get("date", "")))}


def _words_in(question: str, held: set[str]) -> str:
    words = [word for word in _WORD.findall(question) if (found := terms(word)) and held.issuperset(found)]
    return _SPACE_IN_UNSPACED.sub("", " ".join(words))


def _weighed(weights: Features, features: Features) -> float:
    return sum(weight * features[name] for name, weight in weights.items())


def _logistic(logit: float) -> float:
    return (1 + tanh(logit / 2)) / 2
