import random
import re

import pytest

from ingest import ingest, readers
from rag_memory import build_history_aware_retriever, build_rag_chain, build_recall_retriever
from rag_memory.memory import staleness, wait_for_upkeep
from rag_memory.memory.manager import NAMES
from rag_memory.prompts import OUTDATED
from tests.doubles import ScriptedModel, session, write_files

ASK = "How long is the Otter plan's trial?"


def edit(docs, name="otter.md", old="21 days", new="9 days"):
    ingest(write_files(docs, {name: (docs / name).read_text(encoding="utf-8").replace(old, new)}))


def test_an_outdated_answer_is_withheld_and_other_turns_are_untouched(home, docs):
    chain = build_rag_chain()
    chain.invoke(ASK, session())
    chain.invoke("When do backups run?", session())
    edit(docs)
    result = chain.invoke(ASK, session())
    assert [m.text for m in result["chat_history"]] == [
        ASK,
        OUTDATED,
        "When do backups run?",
        "Backups run every night at 02:00.",
    ]
    assert result["withheld"] == 1 and "9 days" in result["answer"]
    assert "21 days" not in str(build_recall_retriever(user_id="ada", k=20).invoke(ASK))


def test_renaming_rechunking_or_editing_another_section_outdates_nothing(docs, monkeypatch):
    ingest(
        write_files(docs, {"otter.md": "# Otter plan\n\nIts trial lasts 21 days.\n\n# Colours\n\nThe logo is red.\n"})
    )
    chain = build_rag_chain()
    chain.invoke(ASK, session())
    (docs / "otter.md").rename(docs / "renamed.md")
    monkeypatch.setattr(readers, "VERSION", readers.VERSION + 1)
    ingest(docs)
    edit(docs, "renamed.md", "red", "green")
    ingest(write_files(docs.parent / "other", {"a.md": "Another corpus."}), collection="other")
    assert chain.invoke("Hi", session())["withheld"] == 0
    assert build_rag_chain(collection="other").invoke("Hi", session())["withheld"] == 0


def test_history_that_the_caller_keeps_is_checked_too(home, docs):
    history = build_rag_chain().invoke(ASK)["messages"]
    edit(docs)
    model = ScriptedModel()
    build_history_aware_retriever(llm=model).invoke({"input": "Is it?", "chat_history": history})
    assert build_rag_chain(llm=model).invoke({"input": "Is it?", "chat_history": history})["withheld"] == 1
    assert len(model.calls) == 3 and "21 days" not in str(model.calls)


def test_a_figure_repeated_under_another_citation_is_outdated_with_its_source(home, docs):
    model = ScriptedModel(answer="It lasts 21 days [1].")
    chain = build_rag_chain(llm=model)
    chain.invoke(ASK, session())
    model.answer = "At night [1], for all 21 days."
    chain.invoke("When do backups run?", session())
    edit(docs)
    assert chain.invoke("Hi", session())["withheld"] == 2


@pytest.mark.parametrize("seed", range(4))
def test_no_outdated_fact_ever_reaches_a_prompt(docs, seed, monkeypatch):
    """The model leaks all that it can: uncited answers and summaries repeat every code in their prompt."""
    monkeypatch.setattr(staleness, "MOST_FINGERPRINTS", 400 if seed % 2 else 2)
    chance, codes = random.Random(seed), {}

    def publish(name, step):
        codes[name] = f"vq{step}{name}"
        write_files(docs, {f"{name}.md": f"# The {name} gate\n\nThe code of the {name} gate is {codes[name]}."})

    def everything(prompt):
        return "I saw " + " ".join(dict.fromkeys(re.findall(r"vq\w+", prompt)))

    def answer(prompt):
        first = re.search(r"<passages>\n\[1\][^\[]*?(vq\w+)", prompt)
        return f"It is {first[1]} [1]." if first and chance.random() < 0.5 else everything(prompt)

    gates = ["north", "south", "east"]
    for gate in gates:
        publish(gate, 0)
    ingest(docs)
    model = ScriptedModel(answer=answer, summary=everything)
    specs = [*NAMES, "summary+window+recall", "window+recall", "summary", "summary"]
    chains = [build_rag_chain(llm=model, memory=m, window=2, k=2, summary_every=2, memory_tokens=400) for m in specs]
    withheld = 0
    for step in range(1, 50):
        gate = chance.choice(gates)
        if chance.random() < 0.15:
            publish(gate, step)
            if chance.random() < 0.3:
                (docs / f"{gate}.md").unlink()
                del codes[gate]
            ingest(docs)
        model.calls.clear()
        question = chance.choice([f"What is the code of the {gate} gate?", "Say it again?", "Thanks!"])
        withheld += chance.choice(chains).invoke(question, session(chance.choice("aab")))["withheld"]
        assert wait_for_upkeep(60)
        assert set(re.findall(r"vq\w+", "\n".join(model.prompts()))) <= set(codes.values())
    assert withheld
