import pytest

from ingest import ingest
from rag_memory import build_history_aware_retriever, build_rag_chain
from rag_memory.index import keywords
from tests.doubles import write_files


def sources(question, history=(), **options):
    passages = build_history_aware_retriever(**options).invoke({"input": question, "chat_history": list(history)})
    return [passage.metadata["source"].removeprefix("docs/") for passage in passages]


@pytest.mark.parametrize("reranker", [None, "none"])
def test_an_exact_identifier_beats_its_lookalikes(docs, reranker):
    ingest(
        write_files(docs, {f"e{n}.md": f"Error ERR_IO_{n} means that drive {n % 7} failed." for n in range(100, 220)})
    )
    for n in (101, 110, 211):
        assert sources(f"what is ERR_IO_{n}", reranker=reranker)[0] == f"e{n}.md"
        assert sources(f"错误码ERR_IO_{n}是什么意思？", reranker=reranker)[0] == f"e{n}.md"


def test_near_copies_do_not_fill_the_top_places(docs):
    notice = (
        "Laptops are replaced every three years by the service desk, which wipes the old machine, records its serial "
        "number in the asset register and sends it to a certified recycler within a month. Revision"
    )
    copies = {f"copy{n}.md": f"{notice} {n}." for n in range(30)}
    ingest(write_files(docs, copies | {"other.md": "A broken laptop is replaced at once."}))
    found = sources("How often are laptops replaced?")
    assert "other.md" in found[:3]


def test_a_copy_still_ranks_above_unrelated_passages_further_down(docs):
    fillers = {f"f{n}.md": f"Locker {n} is on floor {n % 5}." for n in range(60)}
    ingest(write_files(docs, fillers | dict.fromkeys(["a.md", "b.md"], "Laptops are replaced every three years.")))
    assert {"a.md", "b.md"} <= set(sources("How often are laptops replaced?", k=12))


def test_neighbouring_chunks_join_into_one_passage(docs):
    steps = "\n\n".join(
        f"Step {n} of descaling the kettle: " + f"rinse chamber {n} with vinegar. " * 14 for n in range(4)
    )
    ingest(write_files(docs, {"kettle.md": f"# Kettle\n\n{steps}"}))
    first = build_history_aware_retriever().invoke("How do I descale the kettle?")[0]
    assert len(first.metadata["fingerprints"]) > 1 and first.page_content.count("Kettle\n") == 1
    assert first.metadata["lines"] == "3-9"


@pytest.mark.parametrize("question", ['AND OR ("', "?!", "text:*", "🙂"])
def test_query_syntax_is_only_text(home, question):
    assert len(sources(question)) == 4


def test_a_multilingual_embedder_answers_across_languages(docs):
    embeddings = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    ingest(docs, embeddings=embeddings)
    assert sources("How many days of paid holiday do employees get?", embeddings=embeddings)[0] == "年假.md"
    assert sources("磁盘满了会报什么错误？", embeddings=embeddings)[0] == "backups.md"


def test_a_follow_up_stays_in_the_file_that_the_last_answer_cited_unless_path_forbids(docs):
    manuals = {
        f"{n}.md": f"# Start\n\n{start}\n\n# Faults\n\nAfter a fault, hold the {colour} button."
        for n, (start, colour) in enumerate([("Descale the kettle monthly.", "red"), ("Oil the mower weekly.", "blue")])
    }
    ingest(write_files(docs, manuals))
    chain = build_rag_chain()
    for first, wanted in [("How often do I descale the kettle?", "0.md"), ("How often do I oil the mower?", "1.md")]:
        follow_up = {"input": "What do I do after a fault?", "chat_history": chain.invoke(first)["messages"]}
        assert chain.invoke(follow_up)["context"][0].metadata["source"] == f"docs/{wanted}"
    within = chain.invoke(follow_up, {"configurable": {"path": "docs/0.md"}})["context"]
    assert {passage.metadata["source"] for passage in within} == {"docs/0.md"}


@pytest.mark.parametrize(
    ("first", "follow_up"), [("What is {}?", "What's the default?"), ("{} 是什么？", "默认值是多少？")]
)
def test_a_bare_attribute_is_asked_of_the_last_subject(docs, first, follow_up):
    texts = {
        f"{name}.md": f"# {name}\n\nIts default is {len(name)}. 默认值为 {len(name)}。" for name in ("depth", "jobs")
    }
    ingest(write_files(docs, texts | {"default.md": "# DEFAULT\n\nThe DEFAULT clause fills in a column."}))
    for name in ("depth", "jobs"):
        given = {"input": follow_up, "chat_history": [("human", first.format(name)), ("ai", "A setting.")]}
        assert build_history_aware_retriever().invoke(given)[0].metadata["source"] == f"docs/{name}.md"


def test_file_and_folder_names_count(docs):
    cars = {f"fleet/{name}.md": f"Seats: {n + 2}." for n, name in enumerate(["Blue_Van", "GreyTruck", "Red Bus"])}
    rules = {f"{year}/pets.md": f"# Pets\n\nAt most {year % 7} dogs may come in." for year in (2019, 2020, 2021)}
    ingest(write_files(docs, cars | rules | {"note.txt": "The boiler was bled.", "班车.md": "七点发出。"}))
    assert sources("How many seats has the grey truck?")[0] == "fleet/GreyTruck.md"
    assert sources("How many dogs could come in 2020?")[0] == "2020/pets.md"
    assert sources("What is in note.txt?")[0] == "note.txt"
    assert sources("班车几点走？")[0] == "班车.md"


def test_a_date_or_a_clause_is_found_among_its_lookalikes(docs):
    days = ["2031-02-09", "2031-09-02", "2031-09-12", "2031-10-02"]
    log = {f"log/{n}.md": f"# {day}\n\nThe night shift swept bay {n}." for n, day in enumerate(days)}
    lease = {f"lease/{n}.md": f"# {number} Rent\n\nThe tenant pays." for n, number in enumerate(["4.1", "4.4", "1.4"])}
    law = {f"law/{n}.md": f"# 第{number}条\n\n租户须按时付款。" for n, number in enumerate(["二十三", "十三", "三"])}
    ingest(write_files(docs, log | lease | law))
    assert sources("What did the night shift do on 2 September?")[0] == sources("9月2日夜班做了什么？")[0] == "log/1.md"
    assert (sources("What does clause 4.4 say?")[0], sources("第十三條說什麼？")[0]) == ("lease/1.md", "law/1.md")


def test_the_keyword_index_is_built_again_when_terms_change(home, monkeypatch):
    def builds():
        return set(home.glob("collections/default/keywords/*/"))

    before = builds()
    monkeypatch.setattr(keywords, "_VERSION", "next-")
    assert sources("BK-4012")[0] == "backups.md"
    assert builds() and builds().isdisjoint(before)
