import pytest

from ingest import ingest
from rag_memory import build_rag_chain
from tests.doubles import write_files

FILES = {
    "lease.md": "# Lease\n\n## 4.1 Pets\n\nCats are welcome. Dogs need consent.\n\n## 4.12 Noise\n\nBe quiet.\n",
    "loan.md": "# Loan\n\n4.1 The rate is fixed. It is five per cent.\n\n4.2 Repay monthly.\n",
    "tank.md": "# Tank\n\n7.5 litres is the limit.\n\n3 Danish firms sell it.\n",
    "章程.md": "# 章程\n\n第五条 会费每年八十元。学生减半。\n\n第六条 理事任期三年。\n",
}


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clauses")
    ingest(write_files(folder / "docs", FILES), home=folder / "home")
    return build_rag_chain(home=folder / "home", llm="none")


@pytest.mark.parametrize(
    ("question", "held", "absent"),
    [
        ("What does section 4.1 of the lease say?", ["Cats are welcome. Dogs need consent."], ["rate", "quiet"]),
        ("Show me clause 4.1", ["lease.md:", "Cats", "loan.md:", "five per cent"], ["monthly", "quiet"]),
        ("章程第五條規定了什麼？", ["八十元。学生减半。"], ["理事"]),
        ("What does clause 4.3 say?", [], ["[1]"]),
        ("What does clause 7.5 say?", [], ["[1]"]),
        ("What is in section 3?", [], ["[1]"]),
    ],
)
def test_a_clause_is_quoted_whole_by_its_number(chain, question, held, absent):
    answer = chain.invoke(question)["answer"]
    assert [text for text in held if text not in answer] == [text for text in absent if text in answer] == [], answer
