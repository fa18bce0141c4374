import json
import sys
from pathlib import Path

import pytest

from ingest import ingest
from rag_memory.errors import InputError, SettingsError
from rag_memory.evaluate.__main__ import main
from rag_memory.evaluate.memory import score_memory
from rag_memory.evaluate.script import ScriptedTurn, read_script
from tests.doubles import ScriptedModel

DATA = Path(__file__).parents[2] / "data"
CAT = [
    {"question": "My cat is called Pim.", "answer": "Noted."},
    {"question": "How long is the trial?", "answer": "21 days."},
    {"question": "What is my cat called?", "answer": "Pim.", "facts": ["Pim"]},
]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(command, turns, *flags):
        file = tmp_path / "turns.jsonl"
        file.write_text("\n".join(map(json.dumps, turns)), encoding="utf-8")
        assert main([command, str(file), *flags]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in flags else out

    return run


def test_retrieval_shows_misses_and_only_the_imperfect_turns(home, evaluate):
    turns = [
        {"question": "Tell me about the Bison plan.", "answer": "It costs 80 euros a month."},
        {"question": "How long is its trial?", "sources": ["bison.md > Bison plan"]},
        {"session": "other", "question": "员工有几天年假？", "sources": ["docs/backups.md"]},
    ]
    out = evaluate("retrieval", turns, "--k", "1")
    assert "nDCG@1       0.500" in out and "Misses       1" in out
    assert "found     docs/年假.md" in out and "its trial" not in out
    assert not (home / "sessions.db").exists()


def test_retrieval_counts_rewrites(home, evaluate, openai_server):
    turns = [{"question": question, "sources": ["otter.md"]} for question in ("What is Otter?", "What does it cost?")]
    report = evaluate("retrieval", turns, "--json", "--llm", "tiny", "--base-url", openai_server.url)
    assert report["model_calls"] == len(openai_server.requests) == 1


@pytest.mark.parametrize(("sources", "problem"), [([], "No turn names"), (["tter.md"], "tter.md is not in the index")])
def test_retrieval_refuses_labels_that_cannot_be_scored(home, evaluate, sources, problem):
    with pytest.raises(InputError, match=problem):
        evaluate("retrieval", [{"question": "Why?", "sources": sources}])


def test_memory_compares_what_it_can_with_no_model_and_stores_no_session(evaluate, tmp_path, monkeypatch):
    monkeypatch.setenv("RAG_MEMORY_SESSIONS_URL", f"sqlite:///{tmp_path / 'mine.db'}")
    out = evaluate("memory", CAT, "--window", "1")
    kept = {line.split()[0]: line.split()[-1] for line in out.splitlines() if line.endswith("/1")}
    assert (kept["window"], kept["buffer"], kept["window+recall"]) == ("0/1", "1/1", "1/1")
    assert "need a chat model: summary, summary-buffer, entity, graph" in out
    assert ">window+recall<" in (tmp_path / "memory-tokens.svg").read_text(encoding="utf-8")
    assert not list(tmp_path.rglob("*.db"))


def test_memory_reports_without_the_chart_extra_unless_a_chart_is_asked_for(evaluate, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "With the chart extra" in evaluate("memory", CAT, "--memory", "window")
    assert not list(tmp_path.glob("*.svg"))
    with pytest.raises(SettingsError, match="needs the chart extra"):
        evaluate("memory", CAT, "--chart", str(tmp_path / "a.svg"))


def test_a_strategy_asked_for_by_name_must_be_usable(evaluate):
    with pytest.raises(SettingsError, match="needs a chat model"):
        evaluate("memory", CAT, "--memory", "window", "--memory", "summary")


def test_memory_counts_upkeep_and_the_answers_that_are_not_replayed():
    model = ScriptedModel(summary="The cat is Pim.")
    script = [*(ScriptedTurn(**turn) for turn in CAT), ScriptedTurn(question="Thanks")]
    score = score_memory(script, "summary", llm=model, summary_every=2, retrieval=False)
    assert (score.model_calls, score.upkeep_calls, score.lost) == (len(model.calls), 2, [])
    assert len(model.calls) == 3 and score.upkeep_tokens > 0 and model.callbacks is None


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"\n", "is empty"),
        (b"\xff\xfe{", "not UTF-8"),
        (b'{"question": "a"}\nnope', "line 2: Invalid JSON"),
        (b'{"question": " "}', "line 1: question"),
        (b'{"question": "a", "source": []}', "line 1: source"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, problem):
    (tmp_path / "turns.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=problem):
        read_script(tmp_path / "turns.jsonl")


def test_the_sample_conversations_fit_the_sample_handbook(capsys):
    ingest(DATA / "handbook")
    main(["retrieval", str(DATA / "conversations/retrieval.jsonl"), "--json", "--reranker", "none"])
    assert json.loads(capsys.readouterr().out)["recall"] > 0.8
    script = read_script(DATA / "conversations/memory.jsonl")
    assert score_memory(script, "buffer").lost == []
