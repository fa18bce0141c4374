import random

import numpy as np
from langchain_core.documents import Document

from rag_memory.answering.excerpts import excerpts_of
from rag_memory.answering.quotation import LONGEST, Quotation


def excerpts(*texts):
    return [excerpt for number, text in enumerate(texts, 1) for excerpt in excerpts_of(Document(text), number)]


def test_sentences_that_are_not_neighbours_are_set_apart():
    found = excerpts("The north gate opens at nine. Dogs are not allowed in. The south gate opens at ten.")
    quotation = Quotation(found, np.array([0, -9, -0.1]), "When does the gate open?")
    assert quotation.text == "The north gate opens at nine. … The south gate opens at ten. [1]"


def test_a_wrapped_line_that_looks_like_a_label_stays_in_its_sentence():
    texts = [excerpt.text for excerpt in excerpts("It takes one of these\nvalues: on or off.\n\nname: Ada\nrole: cook")]
    assert texts == ["It takes one of these values: on or off.", "name: Ada", "role: cook"]


def test_a_quotation_holds_the_best_excerpt_marks_what_it_cites_and_stays_short():
    chance = random.Random(3)
    pieces = ["Run step {}:", "```\nmake {}\n```", "- item {}", "Caption {}", "This takes {} hours." + " And more" * 9]
    for _ in range(200):
        found = excerpts(*("\n\n".join(chance.choice(pieces).format(n) for n in range(12)) for _ in range(3)))
        scores = np.array([chance.random() * 4 for _ in found])
        quotation, best = Quotation(found, scores, "step"), found[scores.argmax()]
        assert best.text in quotation.text and quotation.passages[0] == best.passage
        assert [n for n in (1, 2, 3) if f"[{n}]" in quotation.text] == sorted(quotation.passages)
        assert len(quotation.text) < 2.2 * LONGEST[True]


def test_a_box_drawn_as_a_table_is_quoted_by_the_sentence():
    found = excerpts("|  | Tip |\n|-|-|\n|  | Oil the chain. Wipe it dry. |")
    assert [(e.kind, e.text) for e in found] == [("sentence", "Tip: Oil the chain."), ("sentence", "Wipe it dry.")]


def test_a_list_is_quoted_whole_though_its_lead_in_repeats_the_heading():
    steps = "".join(f"\n{n}. Turn valve {n} until the needle on its gauge rests." for n in range(1, 9))
    found = excerpts_of(Document(f"Draining\nDraining goes as follows:{steps}", metadata={"heading": "Draining"}), 1)
    assert Quotation(found, -9.0 * np.arange(len(found)), "draining").text == f"Draining goes as follows:{steps} [1]"
