"""Learns the ranking and confidence weights, and shows what each stage adds on a domain that was left out."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.cases import Case, cases, manual_cases, quoted_chinese_cases, quoted_english_cases
from benchmarks.fitting import Model, fit_confidence, fit_ranking, matrix
from benchmarks.manuals import Manual, for_training
from benchmarks.sets import CHINESE, ENGLISH, EvalSet, ndcg, parser
from rag_memory.index.reader import Index
from rag_memory.models.embeddings import configure
from rag_memory.retrieval import ranking
from rag_memory.retrieval.passages import passages_from
from rag_memory.retrieval.search import Ranked, Search

PARTS = ["question", "last question", "last answer", "earlier", "earlier questions", "anchor"]
KEYWORDS = [f"{part} {field}" for part in PARTS for field in ("text", "heading")] + ["identifier", "nearby", "title"]
HYBRID = KEYWORDS + [f"{part} vector" for part in PARTS]
RERANKED = [*HYBRID, "reranker", "reranker resolved"]
REWRITTEN = [*RERANKED, "rewrite vector", "rewrite text", "rewrite heading"]
EVIDENCE = [
    *("bias", "small index", "keywords", "coverage", "known words", "nouns held", "usual nouns", "heading named"),
    *("identifier", "nearby", "vector", "reranker", "reranker resolved"),
]


Run = list[tuple[Case, Ranked]]
Runs = dict[str, Run]
Folds = Callable[[Runs, str], tuple[Runs, Run]]


def domains(runs: Runs, name: str) -> tuple[Runs, Run]:
    """What to train on and what to score, for one set."""
    return {other: pairs for other, pairs in runs.items() if other != name}, runs[name]


def halves(runs: Runs, name: str) -> tuple[Runs, Run]:
    """For what only one set can teach, such as Chinese follow-ups or a small index: half of each is left out."""
    early = {other: [pair for pair in pairs if not pair[0].late] for other, pairs in runs.items()}
    return early, [pair for pair in runs[name] if pair[0].late]


def run(
    evaluation: EvalSet | Manual,
    some: Sequence[Case],
    weights: dict[str, Model],
    rewrite: bool = False,
    **settings: str,
) -> Run:
    loaded, embedder = configure(None, {"home": evaluation.home, "k": 5, **settings})
    search = Search(Index(loaded, embedder), loaded, {**ranking.WEIGHTS, **weights})
    ranked = (search.rank(search.start(c.inquiry), c.task.get("rewrite") if rewrite else None) for c in some)
    return [(case, result) for case, result in zip(some, ranked, strict=True) if result]


def learn(names: Sequence[str], runs: Runs, without: str = "") -> Model:
    examples = []
    for case, ranked in (pair for name, pairs in runs.items() if name != without for pair in pairs):
        if case.kind not in ("foreign", "manual"):
            files = np.array([Path(ranked.pool.chunks[at].source).name for at in ranked.places])
            masks = np.array([files == gold for gold in case.task["gold"]])
            examples.append((matrix(names, ranked.signals, ranked.pool.mix), masks))
    return fit_ranking(names, examples)


def score(model: Model, pairs: Run, kind: str = "asked") -> float:
    def one(case: Case, ranked: Ranked) -> float:
        scores = ranking.weighed(model, ranked.signals, ranked.pool.mix)
        passages = passages_from([ranked.pool.chunks[at] for at in ranked.places], scores, 5, "")
        return ndcg([passage.metadata["source"] for passage in passages], case.task["gold"])

    return mean(one(case, ranked) for case, ranked in pairs if case.kind == kind)


def report(stage: str, names: Sequence[str], runs: Runs, folds: Folds = domains) -> None:
    scores: dict[str, list[float]] = {"asked": [], "switched": [], "pronoun": []}
    sets = [name for name in runs if name in ENGLISH + CHINESE]
    for name in sets:
        training, held_out = folds(runs, name)
        model = learn(names, training)
        for kind in scores.keys() & {case.kind for case, _ in held_out}:
            scores[kind].append(score(model, held_out, kind))
    columns = [*zip(sets, scores["asked"], strict=True), *((kind, mean(some)) for kind, some in scores.items() if some)]
    print(f"{stage:<24}", "  ".join(f"{name} {value:.3f}" for name, value in columns), flush=True)


def calibrate(stage: str, runs: Runs) -> Model:
    def table(pairs: Run) -> tuple[np.ndarray, np.ndarray]:
        kept = [(c, r) for c, r in pairs if c.kind == "foreign" or c.task["label"] in ("answerable", "quoted")]
        x = np.vstack([matrix(EVIDENCE, ranked.evidence, ranked.pool.mix) for _, ranked in kept])
        return x, np.array([case.kind != "foreign" for case, _ in kept])

    for name in runs:
        training, pairs = halves(runs, name)
        model = fit_confidence(EVIDENCE, list(map(table, training.values())))
        declined = {"answerable": [], "foreign first question": [], "foreign later turn": []}
        for case, ranked in pairs:
            first = not case.task.get("history")
            key = (
                f"foreign {'first question' if first else 'later turn'}"
                if case.kind == "foreign"
                else case.task["label"]
            )
            declined.get(key, []).append(ranking.chance(model, ranked.evidence, ranked.pool.mix) < 0.5)
        print(
            f"{stage} on {name}, declined:",
            ", ".join(f"{k} {mean(v):.1%}" for k, v in declined.items() if v),
            flush=True,
        )
    return fit_confidence(EVIDENCE, list(map(table, runs.values())))


def train_english(sets: list[EvalSet], manuals: list[Manual]) -> dict[str, Model]:
    every = {s.name: [*cases(s, [other for other in sets if other is not s]), *quoted_english_cases(s)] for s in sets}
    every |= {manual.name: list(manual_cases(manual, chinese=False)) for manual in manuals}
    first = {s.name: run(s, every[s.name], {}, reranker="none") for s in (*sets, *manuals)}
    report("question's vector", ["question vector"], first)
    report("+ keywords", [name for name in HYBRID if name.startswith(("question ", "identifier"))], first)
    report("+ window", HYBRID, first)

    # A domain's shortlists come from weights that never saw it.
    shortlisting = {name: {"hybrid": learn(HYBRID, first, without=name)} for name in first}
    second = {s.name: run(s, every[s.name], shortlisting[s.name]) for s in (*sets, *manuals)}
    report("+ cross-encoder", [*HYBRID, "reranker"], second)
    report("+ resolved pronouns", RERANKED, second)
    asked = {
        name: [case for case in some if case.kind != "foreign" and case.task.get("rewrite")]
        for name, some in every.items()
    }
    third = {s.name: run(s, asked[s.name], shortlisting[s.name], rewrite=True) for s in sets}
    report("+ every rewrite", REWRITTEN, third)
    return {
        "hybrid": learn(HYBRID, first),
        "reranked": learn(RERANKED, second),
        "reranked rewritten": learn(REWRITTEN, third),
        "confidence hybrid": calibrate("no reranker", first),
        "confidence reranked": calibrate("reranked", second),
    }


def train_chinese(sets: list[EvalSet], manuals: list[Manual]) -> dict[str, Model]:
    runs = {
        s.name: run(s, [*cases(s, [other for other in sets if other is not s]), *quoted_chinese_cases(s)], {})
        for s in sets
    }
    runs |= {manual.name: run(manual, list(manual_cases(manual, chinese=True)), {}) for manual in manuals}
    report("question's keywords", ["question text", "question heading", "identifier"], runs, halves)
    report("+ window", KEYWORDS, runs, halves)
    return {
        "keywords": learn(KEYWORDS, runs),
        "confidence keywords": calibrate("keywords", runs),
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--write", action="store_true", help="replace the package's weights")
    args = arguments.parse_args()
    weights = train_chinese(
        [EvalSet(name, args.data, args.work) for name in CHINESE], for_training(args.work, chinese=True)
    )
    weights |= train_english(
        [EvalSet(name, args.data, args.work) for name in ENGLISH], for_training(args.work, chinese=False)
    )
    if args.write:
        models = (",\n".join(f"    {json.dumps(k)}: {v}" for k, v in model.items()) for model in weights.values())
        text = ",\n".join(f'  "{name}": {{\n{body}\n  }}' for name, body in zip(weights, models, strict=True))
        Path(ranking.__file__).with_name("weights.json").write_text(f"{{\n{text}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
