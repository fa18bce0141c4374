"""Reports on the sets that the answering weights were not fitted on, and can fit them again."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from benchmarks.answer_cases import Case, Sets, fitted_and_held_out, remembered_scores, unanswered
from benchmarks.manuals import holds
from benchmarks.sets import ROOT, parser
from rag_memory.answering import judge, quotation
from rag_memory.answering.judge import SURE, Features, Judge
from rag_memory.answering.scorers import Scorer, Scorers
from rag_memory.parts import Parts

Array = np.ndarray[Any, Any]
Weights = dict[str, dict[str, Features]]
Examples = list[tuple[list[Features], list[bool], float]]
"""Each has the features of its alternatives, which of those are right, and its weight."""

FULL_WEIGHT = 100
"""The cases of a larger set count for less."""

RIDGE = 0.1
BOUNDS = {"bias": (None, None), **dict.fromkeys(("passage rank", "lacks a name"), (None, 0))}
"""Every other feature may only count in favour. A weight of the wrong sign fits these sets and is unsafe elsewhere."""

FEATURES = {"ranking": ("words", "passage rank", "opens paragraph"), "right": ("gain over subject", "share quoted")}
ONLY_WITHOUT_RERANKER = {("ranking", "own words"), ("right", "words"), ("right", "lacks a name")}
"""Beside a reranker's score, these gain nothing."""

RULES: dict[str, AbstractContextManager[Any]] = {
    "only excerpts that lack the fewest codes and dates": patch.object(Judge, "_figures_lacking", lambda *_: 0),
    "no stand-in for a missing name": patch.object(Judge, "_is_stand_in", lambda *_: False),
    "no look-alike for a name of two words": patch.object(Judge, "_is_look_alike", lambda *_: False),
    "a heading that states a value": patch.object(quotation, "_STATES_VALUE", re.compile("$.")),
    "the subject's chance across languages": patch.object(Judge, "_relatedness", 1),
    "rivals": patch.object(quotation, "RIVALS", 0),
    "neighbours while unsettled": patch.object(quotation, "SETTLED", 0),
    "sentences tied by their first word": patch.multiple(
        quotation, _LEANS=re.compile("$."), _QUALIFIES=re.compile("$.")
    ),
    "the path beside the text": patch.object(judge, "with_path", lambda question, source, text: text),
    "lead-ins": patch.object(judge.Excerpt, "lead_ins", []),
}


@dataclass
class Trainer:
    scorers: Scorers
    without: tuple[str, str] = ("", "")
    """A model and a feature that it does not get."""

    def fit(self, sets: Sets) -> Weights:
        """Each model in turn, since the chance that a quotation is right depends on the ranking."""
        weights: Weights = {kind: {} for kind in judge.WEIGHTS}
        judged = [
            (*pair, min(1, FULL_WEIGHT / len(cases)))
            for cases in sets.values()
            for pair in self._judged(cases, weights)
        ]
        for model in ("ranking", "right", "related"):
            examples: dict[str, Examples] = {}
            for case, its_judge, weight in judged:
                if its_judge.candidates and (example := _example(model, case, its_judge)):
                    examples.setdefault(its_judge.scorer.kind, []).append((*example, weight))
            for kind, its_examples in examples.items():
                unused = {self.without, *(() if kind in ("vectors", "words") else ONLY_WITHOUT_RERANKER)}
                names = [name for name in its_examples[0][0][0] if (model, name) not in unused]
                weights[kind][model] = _fitted(names, its_examples, balanced=model == "related")
        return {kind: models for kind, models in weights.items() if models}

    def counts(self, cases: Sequence[Case], weights: Weights) -> dict[str, float]:
        rows = []
        for case, its_judge in self._judged(cases, weights):
            is_right, is_sure = _is_right(case, its_judge), its_judge.chance >= SURE
            is_shown = is_sure or its_judge.is_related
            rows.append(
                {
                    "answerable": bool(case.spans),
                    "right": is_sure and is_right,
                    "wrong": is_sure and not is_right,
                    "answerable but called unrelated": bool(case.spans) and not is_shown,
                    "unanswerable": not (case.spans or case.is_everyday),
                    "declined": not (case.spans or case.is_everyday or is_sure),
                    "everyday": case.is_everyday,
                    "called unrelated": case.is_everyday and not is_shown,
                    "right at any chance": is_right,
                    "squared error": (its_judge.chance - is_right) ** 2,
                }
            )
        return {name: round(sum(row[name] for row in rows), 1) for name in rows[0]}

    def _judged(self, cases: Sequence[Case], weights: Weights) -> Iterator[tuple[Case, Judge]]:
        return ((case, Judge(self.scorers, case.question, case.passages, case.resolved, weights)) for case in cases)


class _Unread(Scorers):
    """As when no model can read the question."""

    def for_texts(self, question: str, text: str) -> Scorer:
        return Scorer("words", self.closeness)

    def closeness(self, question: str, texts: Sequence[str]) -> Array:
        return np.zeros(len(texts))


def _is_right(case: Case, its_judge: Judge) -> bool:
    return bool(its_judge.quotation and holds(its_judge.quotation.text(case.passages), case.spans))


def _example(model: str, case: Case, its_judge: Judge) -> tuple[list[Features], list[bool]] | None:
    if model == "ranking":
        alone = (quotation.Quotation(its_judge.excerpts, {each: 1}, case.question) for each in its_judge.candidates)
        right = [holds(each.text(case.passages), case.spans) for each in alone]
        return (list(its_judge.candidates.values()), right) if any(right) else None
    if model == "related" and (its_judge.fit >= SURE or not (case.spans or case.is_everyday)):
        return None
    # Logistic regression is a softmax over the features and nothing.
    features = its_judge.evidence if model == "right" else its_judge.relation
    is_so = _is_right(case, its_judge) if model == "right" else not case.is_everyday
    return [features, dict.fromkeys(features, 0)], [is_so, not is_so]


def _fitted(names: Sequence[str], examples: Examples, *, balanced: bool) -> Features:
    """A softmax over each example's alternatives. `balanced` gives yes and no the same weight in all."""
    x = np.zeros((len(examples), max(len(right) for _, right, _ in examples), len(names)))
    is_there, is_right = np.zeros((2, *x.shape[:2]), bool)
    for at, (alternatives, right, _) in enumerate(examples):
        x[at, : len(right)] = [[features[name] for name in names] for features in alternatives]
        is_there[at, : len(right)], is_right[at, : len(right)] = True, right
    counted = np.array([weight for *_, weight in examples], float)
    if balanced:
        counted[is_right[:, 1]] *= counted[is_right[:, 0]].sum() / counted[is_right[:, 1]].sum()

    def loss(weights: Array) -> float:
        odds = np.exp((x @ weights).clip(-40, 40))
        return float(RIDGE * weights @ weights - counted @ np.log((odds * is_right).sum(1) / (odds * is_there).sum(1)))

    found = minimize(loss, np.zeros(len(names)), bounds=[BOUNDS.get(name, (0, None)) for name in names]).x.round(2)
    return {name: float(weight) for name, weight in zip(names, found, strict=True) if weight}


def _print_total(title: str, trainer: Trainer, weights: Weights, sets: Sets) -> None:
    print(title, trainer.counts([case for cases in sets.values() for case in cases], weights), flush=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--ablate", action="store_true", help="report without each rule, and fit again without each feature"
    )
    arguments.add_argument("--write", action="store_true", help="first fit the package's weights again")
    args = arguments.parse_args()
    cached = {name: cache(getattr(judge, name)) for name in ("terms", "search_terms", "language_of", "with_path")}
    with remembered_scores(args.work / "scores.pickle"), patch.multiple(judge, **cached):
        fitted, held_out = fitted_and_held_out(args.data, args.work)
        usual, plain = Parts(llm="none"), Parts(llm="none", reranker="none")
        trainer = Trainer(Scorers(usual.rerankers, usual.embedder))
        plain_trainers = [Trainer(kind(plain.rerankers, plain.embedder)) for kind in (Scorers, _Unread)]
        weights = judge.WEIGHTS
        if args.write:
            fewer = {name: cases[:: 1 + len(cases) // 70] for name, cases in fitted.items()}
            # Without a reranker, a sentence on the subject looks much like an answer, so doubt needs more examples.
            fewer = {name: [*cases, *(unanswered(c) for c in cases[::2] if c.spans)] for name, cases in fewer.items()}
            weights = plain_trainers[1].fit(fewer) | plain_trainers[0].fit(fewer) | trainer.fit(fitted)
            (ROOT / "rag_memory/answering/weights.json").write_text(json.dumps(weights, indent=2) + "\n")

        for name, cases in held_out.items():
            print(name, trainer.counts(cases, weights), flush=True)
        _print_total("all:", trainer, weights, held_out)
        drives = {name: cases for name, cases in held_out.items() if name.startswith("drive")}
        for name, plain_trainer in zip(("vectors", "words"), plain_trainers, strict=True):
            _print_total(f"the drives, by {name}:", plain_trainer, weights, drives)

        for rule, off in RULES.items() if args.ablate else ():
            with off:
                _print_total(f"without {rule}:", trainer, weights, held_out)
        if args.ablate:
            _print_total("fitted again:", trainer, trainer.fit(fitted), held_out)
        for model, feature in ((m, f) for m, features in FEATURES.items() for f in features if args.ablate):
            ablated = Trainer(trainer.scorers, (model, feature))
            _print_total(f"without {feature!r} in {model}:", ablated, ablated.fit(fitted), held_out)
