"""What each quoting rule adds on a generated drive of what prose lacks: look-alike rows, clauses and exceptions."""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.manuals import holds
from benchmarks.train_answers import RULES
from ingest import ingest
from rag_memory import build_rag_chain
from rag_memory.answering import quote
from tests.doubles import write_files

Family = tuple[dict[str, str], list[tuple[str, str | None]]]
"""Files by path, and questions, each with the words that answer it. One with none should be declined."""

NAMES = [" ".join(name) for name in product(["Asha", "Bruno", "Carys", "Dmitri", "Elif"], ["Okoro", "Lind", "Sato"])]
GOODS = [
    " ".join(item)
    for item in product(["steel", "copper", "nylon", "oak", "rubber"], ["hinge", "pipe", "bracket", "washer", "rail"])
]
BENEFITS = ["parking permit", "gym pass", "travel card", "meal voucher", "phone allowance", "book grant"]


def prices(chance: random.Random) -> Family:
    stocked = {item: f"{chance.randrange(100, 9999) / 100:.2f}" for item in chance.sample(GOODS, 14)}
    rows = "".join(f"{item.capitalize()},{price},{chance.randrange(2, 30)} days\n" for item, price in stocked.items())
    forms = ["What is the price of a {}?", "How much is the {}?", "What does one {} cost?", "{} price"]
    asked = [(chance.choice(forms).format(item), stocked.get(item)) for item in GOODS]
    return {"buying/prices.csv": f"Item,Price,Lead time\n{rows}"}, asked


def rota(chance: random.Random) -> Family:
    days = [date(2026, 3, 1) + timedelta(n) for n in range(25)]
    duty = {day: chance.choice(NAMES) for day in sorted(chance.sample(days, 18))}
    rows = "".join(f"| {day} | {name} |\n" for day, name in duty.items())
    asked = [(f"Who is on call on {chance.choice([f'{d.day} {d:%B}', f'{d:%B} {d.day}'])}?", duty.get(d)) for d in days]
    return {"rota.md": f"# On-call rota\n\n| Date | On call |\n|---|---|\n{rows}"}, asked


def faults(chance: random.Random) -> Family:
    codes = [f"E{number}" for number in chance.sample(range(400, 440), 20)]
    meanings = {code: f"the {item} is loose" for code, item in zip(codes, chance.sample(GOODS, 14), strict=False)}
    text = " ".join(f"Fault {code} means that {meaning}." for code, meaning in meanings.items())
    return {"press.md": f"# Press faults\n\n{text}"}, [(f"What does fault {c} mean?", meanings.get(c)) for c in codes]


def people(chance: random.Random) -> Family:
    desks = dict(zip(NAMES, chance.sample(range(2000, 3000), len(NAMES)), strict=True))
    files = {f"people/{name}.md": f"Extension: {n}\n\nFloor: {n % 5}" for name, n in list(desks.items())[::2]}
    return files, [
        (f"What is {p}'s extension?", str(n) if f"people/{p}.md" in files else None) for p, n in desks.items()
    ]


def clauses(chance: random.Random) -> Family:
    numbers = [f"{part}.{clause}" for part, clause in product(range(1, 5), range(1, 5))]
    duties = {
        n: f"The supplier inspects each {item}" for n, item in zip(numbers, chance.sample(GOODS, 16), strict=True)
    }
    text = "\n\n".join(f"{number} {duty} before delivery." for number, duty in duties.items())
    return {"contract.md": f"# Supply contract\n\n{text}"}, [
        (f"What does clause {n} say?", d) for n, d in duties.items()
    ]


def exceptions(chance: random.Random) -> Family:
    limits = {benefit: f"{chance.choice(['interns', 'contractors'])} must wait a year" for benefit in BENEFITS}
    text = "\n\n".join(f"Staff can get a {b} from their first day. However, {limit}." for b, limit in limits.items())
    return {"benefits.md": f"# Benefits\n\n{text}"}, [(f"When can staff get a {b}?", end) for b, end in limits.items()]


def outcomes(home: Path, questions: list[tuple[str, str | None]]) -> Iterator[str]:
    chain = build_rag_chain(home=home, llm="none")
    for question, span in questions:
        result = chain.invoke(question)
        yield "unsure" if not result["answered"] else "right" if span and holds(result["answer"], [span]) else "wrong"


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seed", type=int, default=1, help="0 is the one that the rules were developed on")
    chance = random.Random(arguments.parse_args().seed)
    families = [make(chance) for make in (prices, rota, faults, people, clauses, exceptions)]
    questions = [question for _, asked in families for question in asked]
    print(f"{len(questions)} questions, {sum(bool(span) for _, span in questions)} answerable")
    rules: dict[str, AbstractContextManager[Any]] = {"nothing": nullcontext(), **RULES}
    rules["clauses by number"] = patch.object(quote, "quote_clause", lambda *_: None)
    with tempfile.TemporaryDirectory() as scratch:
        docs = write_files(Path(scratch, "docs"), {path: text for files, _ in families for path, text in files.items()})
        ingest(docs, home=Path(scratch, "home"))
        for rule, off in rules.items():
            with off:
                print(f"without {rule}:", dict(Counter(outcomes(Path(scratch, "home"), questions))), flush=True)
