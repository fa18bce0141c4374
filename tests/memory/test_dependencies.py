import pytest

from ingest import ingest
from rag_memory import build_rag_chain
from tests.conftest import DOCUMENTS
from tests.doubles import ScriptedModel, session, write_files

ASK = "How long is the Otter plan's trial?"
OTTER = DOCUMENTS["otter.md"]
CHANGED = OTTER.replace("21 days", "9 days")


def withheld(chain):
    return chain.invoke("Hi", session())["withheld"]


@pytest.mark.parametrize(
    ("runs", "outdated"),
    [
        ([{"archive/otter.md": OTTER, "otter.md": CHANGED}], True),
        ([{"copy.md": OTTER}, {"otter.md": None}], True),
        ([{"old.md": OTTER, "otter.md": None}, {"otter.md": CHANGED}], True),
        ([{"b.md": OTTER, "otter.md": None}, {"c.md": OTTER, "b.md": None}, {"copy.md": OTTER, "c.md": CHANGED}], True),
        ([{"b.md": OTTER, "otter.md": None}, {"c.md": OTTER + "\n# More\n\nText.", "b.md": None}], False),
        ([{"otter.md": None}, {"otter.md": OTTER}], False),
    ],
    ids=["archived", "copied, then deleted", "name used again", "renamed, then edited", "renamed twice", "restored"],
)
def test_an_answer_is_tied_to_its_file(home, docs, runs, outdated):
    chain = build_rag_chain(llm=ScriptedModel(answer="It is 21 days [1]."), k=1)
    chain.invoke(ASK, session())
    for changes in runs:
        for name, text in changes.items():
            write_files(docs, {name: text}) if text else (docs / name).unlink()
        ingest(docs)
    assert withheld(chain) == outdated


@pytest.mark.parametrize(
    ("question", "answer", "outdated"),
    [
        ("When do backups run?", "Every night, as Ottoline confirms [1].", 2),
        ("Do backups run on all 21 days?", "Every night, on all 21 days [1].", 2),
        ("When do backups run?", "Every night [1].", 1),
    ],
)
def test_a_later_answer_depends_on_what_it_repeats_under_another_citation(home, docs, question, answer, outdated):
    model = ScriptedModel(answer="Ottoline grants 21 days [1].")
    chain = build_rag_chain(llm=model, k=1)
    chain.invoke(ASK, session())
    model.answer = answer
    chain.invoke(question, session())
    ingest(write_files(docs, {"otter.md": CHANGED}))
    assert withheld(chain) == outdated


def test_an_answer_depends_on_a_passage_that_it_uses_without_citing(home, docs):
    chain = build_rag_chain(llm=ScriptedModel(answer="21 days [1], against 45 elsewhere."))
    chain.invoke(ASK, session())
    ingest(write_files(docs, {"bison.md": DOCUMENTS["bison.md"].replace("45", "30")}))
    assert withheld(chain) == 1


@pytest.mark.parametrize("llm", ["none", ScriptedModel(answer="[NO_ANSWER] No.")], ids=["quote", "model"])
def test_a_refusal_does_not_outlive_the_file_that_answers_it(home, docs, llm):
    chain = build_rag_chain(llm=llm)
    history = chain.invoke("Where do zeppelins moor?", session())["messages"]
    assert ingest(docs).unchanged and not chain.invoke({"input": "Hi", "chat_history": history})["withheld"]
    ingest(write_files(docs, {"air.md": "Zeppelins moor at the mast."}))
    assert withheld(chain) == 1
