"""Learns the ranking weights, and shows what each signal and rule adds on data that the weights were not fitted on."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import blake2b
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np

from benchmarks import cases, lookups
from benchmarks.cases import Case
from benchmarks.fitting import Example, fit_ranking
from benchmarks.manuals import drive, for_testing, for_training
from benchmarks.sets import ENGLISH, SETS, EvalSet, parser
from ingest import ingest
from rag_memory.index.reader import Index
from rag_memory.models.embeddings import configure
from rag_memory.models.rerankers import CrossEncoder, Rerankers
from rag_memory.retrieval import ranking, search, signals
from rag_memory.retrieval.ranking import Ranking
from rag_memory.retrieval.search import Begun, Search
from rag_memory.retrieval.signals import Pool, gather
from rag_memory.text import wording

MANUALS = ("git", "debian-policy", "debian-faq", "installation-guide")
DRIVES = ("freight", "clinic", "factory", "school")
NOT_FITTED_ON = ("drive-freight", "drive-clinic")
"""Fitting on their many changes of subject costs English follow-ups 0.013, and the reranker mends most of those."""

ONE_OF_A_KIND = ("kdconv", "lookups")
"""No other set can teach what these do, so each half of them is scored with weights fitted on the other."""

FITTED_ON = {"english": ["english"], "crossing": ["english", "crossing"], "other": ["other"], "keywords": ["other"]}
"""The sets that cross languages have no conversations."""

UNUSED = {"english": ["keyword lead"], "crossing": ["keyword lead"], "other": ["best vector"], "keywords": ["vector"]}
SIGNALS = ("vector", "text", "coverage", "heading", "title", "path", "identifier")
HISTORY = ("last question", "last answer", "earlier", "nearby", "vagueness", "best vector", "keyword lead")
RULES = {
    "the reranker": patch.object(search, "MARGIN", -1),
    "filling in the subject": patch.object(search, "resolve", lambda *_: None),
    "the words that point back": patch.object(wording, "points_back", lambda _: False),
    "the path beside the text": patch.object(search, "with_path", lambda question, source, text: text),
    "taking keywords back": patch.object(Ranking, "keyword_scores", lambda _, pool: np.zeros(len(pool.chunks))),
}
GATHERING_RULES = {
    "the ceiling on history": patch.object(signals, "HISTORY_CEILING", np.inf),
    "the weight of Latin words": patch.object(signals, "LATIN_WEIGHT", 1),
}
Rankings = dict[str, Ranking]


@dataclass
class Corpus:
    name: str
    home: Path
    make_cases: Callable[[Index], Iterable[Case]]

    @cached_property
    def index(self) -> Index:
        return Index(*configure(None, {"home": self.home, "k": 5}))

    @cached_property
    def pools(self) -> list[tuple[Case, Pool]]:
        found, view, one_copy = [], self.index.view(), {}
        for case in self.make_cases(self.index):
            pool = gather(self.index, view, case.inquiry, None, 5)
            found.append((case, replace(pool, chunks=[one_copy.setdefault(s.id, s) for s in pool.chunks])))
        return found

    def folds(self) -> Iterator[tuple[str, Case, Pool]]:
        """What shares a fold is left out together. The XQuAD sets are translations of each other."""
        family = self.name.partition("-")[0] if self.name.startswith(("xquad", "lookups")) else self.name
        for at, (case, pool) in enumerate(self.pools):
            yield f"{family} {2 * at // len(self.pools)}" if family in ONE_OF_A_KIND else family, case, pool


def corpora(data: Path, work: Path) -> Iterator[Corpus]:
    for each in (EvalSet(name, data, work) for name in SETS):
        yield Corpus(each.name, each.home, partial(cases.from_tasks, each.tasks))
    for manual in (*for_training(work, chinese=False), *for_testing(work), *(drive(n, work) for n in DRIVES)):
        if manual.name in MANUALS or manual.name.startswith("drive"):
            yield Corpus(manual.name, manual.home, partial(cases.from_script, manual.turns))
    for name, made in (("lookups-en", list(lookups.english())), ("lookups-zh", list(lookups.chinese()))):
        for path, text, _ in made:
            (work / name / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
            (work / name / "docs" / path).write_text(text, encoding="utf-8")
        ingest(work / name / "docs", home=work / name / "home")
        yield Corpus(name, work / name / "home", partial(cases.from_lookups, made))


def fit(every: Sequence[Corpus], matching: str, left_out: str = "", without: Collection[str] = ()) -> Ranking:
    examples = [
        Example(pool, case.answers)
        for corpus in every
        for fold, case, pool in corpus.folds()
        if fold not in (left_out, *NOT_FITTED_ON) and pool.matching in FITTED_ON[matching]
    ]
    return fit_ranking(examples, [*without, *UNUSED.get(matching, ())])


class HeldOut(dict[str, Ranking]):
    """The rankings that never saw a fold, each fitted when first needed."""

    def __init__(self, every: Sequence[Corpus], fold: str, without: Collection[str]) -> None:
        self._fit = partial(fit, every, left_out=fold, without=without)

    def __missing__(self, matching: str) -> Ranking:
        return self.setdefault(matching, self._fit(matching))


def ndcg(found: Sequence[int], case: Case) -> float:
    """At 5, for chunk ids. A file or section counts once."""
    ranks = (next((rank for rank, chunk in enumerate(found[:5]) if chunk in ids), None) for ids in case.answers)
    gain = sum(1 / np.log2(rank + 2) for rank in ranks if rank is not None)
    return gain / sum(1 / np.log2(rank + 2) for rank in range(min(5, len(case.answers))))


def first_stage(corpus: Corpus, case: Case, pool: Pool, rankings: Rankings) -> float:
    return ndcg([pool.chunks[at].id for at in np.argsort(-rankings[pool.matching].scores(pool))[:5]], case)


def whole_search(corpus: Corpus, case: Case, pool: Pool, rankings: Rankings, rewrites: bool = False) -> float:
    settings, inquiry = corpus.index.catalog.settings, case.inquiry
    finder = Search(corpus.index, settings, Rerankers(settings), rankings)
    rewrite = case.rewrite if rewrites and inquiry.recent and wording.leans_on_history(inquiry.question) else None
    passages = finder.finish(finder.read(Begun(inquiry, corpus.index.view(), pool)), rewrite).passages
    # The sets label files, and the manuals sections, whose chunks a passage joins in a row.
    by_file = {passage.metadata["source"]: int(passage.id) for passage in reversed(passages)}
    return ndcg(
        [int(p.id) for p in passages if corpus.name not in SETS or by_file[p.metadata["source"]] == int(p.id)], case
    )


def report(label: str, scored: Sequence[Corpus], score: Callable[..., float], folds: Callable[[str], Rankings]) -> None:
    means, switched = {}, []
    for corpus in scored:
        scores = [(case.switched, score(corpus, case, pool, folds(fold))) for fold, case, pool in corpus.folds()]
        means[corpus.name] = mean(value for is_switched, value in scores if not is_switched)
        switched += [value for is_switched, value in scores if is_switched]
    means |= {"new subject": mean(switched)} if switched else {}
    print(f"{label:<32}", *(f"{name} {value:.3f} " for name, value in means.items()), flush=True)


def held_out(every: Sequence[Corpus], without: Collection[str] = ()) -> Callable[[str], Rankings]:
    folds = {fold for corpus in every for fold, _, _ in corpus.folds()}
    return {fold: HeldOut(every, fold, without) for fold in folds}.__getitem__


def remember_logits(file: Path) -> None:
    """The rerankers take nearly all the time, and each row reads mostly the same pairs."""
    store, score = sqlite3.connect(file, timeout=60), CrossEncoder.estimate
    store.execute("create table if not exists l(k blob primary key, v real)")

    def remembered(self: CrossEncoder, question: str, texts: Sequence[str]) -> np.ndarray:
        keys = [blake2b(f"{self.name}\0{question}\0{text}".encode(), digest_size=10).digest() for text in texts]
        known = dict(store.execute(f"select k, v from l where k in ({','.join('?' * len(keys))})", keys))
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known.update(zip(new, score(self, question, list(new.values())).tolist(), strict=True))
            with store:
                store.executemany("insert or ignore into l values (?, ?)", [(key, known[key]) for key in new])
        return np.array([known[key] for key in keys])

    CrossEncoder.estimate = remembered


def write(every: Sequence[Corpus]) -> None:
    weights = {matching: fit(every, matching)._asdict() for matching in FITTED_ON}
    Path(ranking.__file__).with_name("weights.json").write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--write", action="store_true", help="replace the package's weights")
    args = arguments.parse_args()
    every = list(corpora(args.data, args.work))
    remember_logits(args.work / "logits.db")
    if args.write:
        write(every)
    folds = held_out(every)
    report("first stage", every, first_stage, folds)
    for name in (*SIGNALS, *HISTORY):
        report(f"  without {name}", every, first_stage, held_out(every, [name]))
    for name, change in GATHERING_RULES.items():
        with change:
            anew = [replace(corpus) for corpus in every]
            report(f"  without {name}", anew, first_stage, held_out(anew))
    report("whole search", every, whole_search, folds)
    for name, change in RULES.items():
        with change:
            report(f"  without {name}", every, whole_search, folds)
    report("  with rewrites", [c for c in every if c.name in ENGLISH], partial(whole_search, rewrites=True), folds)


if __name__ == "__main__":
    main()
