"""Training cases: the sets' own turns, and made-up ones of kinds that users bring and the sets lack."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log
from typing import Literal

from benchmarks.manuals import QUESTIONS, Manual
from benchmarks.sets import EvalSet, Task
from rag_memory.request import read_request
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.sessions import Turn
from rag_memory.text.scripts import is_chinese
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import points_back

Kind = Literal["asked", "switched", "pronoun", "manual", "foreign"]
"""As recorded; a new subject after another's history; with a pronoun; about a manual; from another domain."""


@dataclass(frozen=True)
class Case:
    kind: Kind
    task: Task
    history: Sequence[Sequence[str] | Turn]
    late: bool = False
    """Whether it comes from the second half of its set."""

    @property
    def inquiry(self) -> Inquiry:
        return Inquiry(self.task["question"], [t if isinstance(t, Turn) else Turn("", *t) for t in self.history[-5:]])


def cases(own: EvalSet, others: Sequence[EvalSet]) -> Iterator[Case]:
    choice = random.Random(own.name).choice

    def some_history() -> list[list[str]]:
        task = choice(own.tasks)
        return [*task["history"], [task["question"], task["answer"]]]

    for at, task in enumerate(own.tasks):
        late = 2 * at >= len(own.tasks)
        if task["gold"]:
            yield Case("asked", task, task["history"], late)
            if not task["history"]:
                yield Case("switched", task, some_history(), late)
            elif question := _with_pronoun(task):
                yield Case("pronoun", task | {"question": question}, task["history"], late)
    foreign = [task for other in others for task in other.tasks if task["gold"]]
    for at, task in enumerate(foreign):
        if at % 3 == 0 or (not task["history"] and at % 3 == 1):
            yield Case("foreign", task, [], 2 * at >= len(foreign))
        if at % 4 == 1:
            yield Case("foreign", task, some_history(), 2 * at >= len(foreign))


def manual_cases(manual: Manual, *, chinese: bool) -> Iterator[Case]:
    """Its turns after the product's own answers and, where they can, alone; and everyday questions in both ways."""
    histories = []
    for at, (turn, said, _) in enumerate(manual.replay()):
        histories.append(read_request({"input": turn.question, "chat_history": said}, {}).history or [])
        task = {"question": turn.question, "label": "answerable"}
        yield Case("manual" if turn.sources else "foreign", task, histories[-1], at % 2 == 0)
        if said and turn.sources and not points_back(turn.question):
            yield Case("manual", task, [], at % 2 == 0)
    everyday = (QUESTIONS / "everyday.txt").read_text("utf-8").splitlines()
    for at, question in enumerate(question for question in everyday if is_chinese(question) == chinese):
        for history in ([], histories[1 + at % (len(histories) - 1)]):
            yield Case("foreign", {"question": question}, history, at % 2 == 0)


def quoted_english_cases(own: EvalSet, count: int = 60) -> Iterator[Case]:
    """A question about a document's most telling words, a quoted answer, and a follow-up with a common word of it."""
    chance = random.Random(own.name)
    words = [Counter(filter(terms, re.findall("[a-z]{4,}", document["text"].lower()))) for document in own.documents]
    holders = Counter(word for held in words for word in held)
    for number in chance.sample([n for n, held in enumerate(words) if len(held) > 30], count):
        held = words[number]
        telling = sorted(held, key=lambda word: -held[word] * log(len(words) / holders[word]))
        common = chance.choice([word for word in telling[2:] if holders[word] > 20] or telling[2:])
        question = chance.choice(["What is its {}?", "Does it have {}?", "How is it {}?"]).format(common)
        # The quotation is about the subject, but comes from another document than the one that is wanted next.
        other = chance.choice([n for n, its in enumerate(words) if telling[0] in its and n != number] or [number])
        sentences = split_sentences(own.documents[other]["text"])
        before, quote = chance.choice(own.tasks), next(s for s in sentences if telling[0] in s.lower())[:400]
        history = [[before["question"], before["answer"]], [f"What is {' '.join(telling[:2])}?", quote]]
        yield Case("pronoun", {"question": question, "gold": {f"{number}.md"}, "label": "made up"}, history)


def quoted_chinese_cases(own: EvalSet, count: int = 200) -> Iterator[Case]:
    """Terse Chinese questions after answers that quote a document, as in a chat with no model."""
    chance = random.Random(own.name)

    def visit() -> tuple[Task, list[list[str]], str]:
        number = chance.randrange(len(own.documents))
        title, _, body = own.documents[number]["text"].removeprefix("# ").partition("\n")
        quotes = [sentence[:150] for line in body.splitlines() for sentence in split_sentences(line)] or [title]
        turns = [[f"{title}是什么？", quotes[0]], ["它有什么特点？", chance.choice(quotes)]]
        return (
            {"gold": {f"{number}.md"}, "label": "made up"},
            turns,
            chance.choice(re.findall("[一-鿿]{5}", body) or [title]),
        )

    for at in range(count):
        before, (task, turns, words) = visit()[1] + visit()[1], visit()
        yield Case("switched", task | {"question": f"{words}是什么？", "label": "quoted"}, before, at % 2 == 0)
        yield Case("pronoun", task | {"question": f"它的{words[:2]}呢？"}, before + turns[: 1 + at % 3], at % 2 == 0)


def _with_pronoun(task: Task) -> str | None:
    """The task's rewrite, with `it` for the words that it shares with the last question."""
    earlier, words = set(terms(task["history"][-1][0])), re.findall(r"[\w'-]+", task.get("rewrite") or "")
    shared = [at for at, word in enumerate(words) if earlier.intersection(terms(word))]
    kept = ["it" if at == shared[0] else word for at, word in enumerate(words) if shared and at not in shared[1:]]
    text = re.sub(r"\b(?:the|an?) it\b", "it", " ".join(kept))
    return f"{text}?" if terms(text) else None
