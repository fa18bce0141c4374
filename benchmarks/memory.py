"""Memory: evidence recalled, tokens and time in a long conversation, and upkeep calls over 30 turns."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median

from benchmarks.legacy_memory import MEMORY_TOKENS, thirty_turns
from benchmarks.process import timed
from benchmarks.sets import ENGLISH, EvalSet, Task, parser, rows
from benchmarks.simulated import Replay
from rag_memory import build_rag_chain, build_recall_retriever
from rag_memory.memory import wait_for_upkeep
from rag_memory.memory.recall import prepare_recall
from rag_memory.models.tokens import estimate_tokens
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings

RECALL_CHARACTERS = 4000


def evidence_recalled(talks: list[Task], home: Path) -> Iterator[float]:
    log = open_log(load_settings(home=home))
    for talk in talks:
        said = {message["id"]: message["text"].strip() for message in talk["messages"]}
        turns = [
            Turn(str(m["session"]), m["text"], "", datetime.fromisoformat(m["time"] + "Z"), asker=m["speaker"])
            for m in talk["messages"]
        ]
        log.append(talk["id"], turns)
        recall = build_recall_retriever(home=home, user_id=talk["id"], k=80)
        for asked in talk["questions"]:
            recalled = "\n".join(found.page_content for found in recall.invoke(asked["question"]))[:RECALL_CHARACTERS]
            yield mean(said[key] in recalled for key in asked["evidence"])


def long_conversation(tasks: list[Task], home: Path) -> str:
    model, sizes = Replay(), []
    chain = build_rag_chain(home=home, llm=model, retrieval=False)
    for task in tasks[:500]:
        model.reply = task["answer"]
        result = chain.invoke(task["question"], {"configurable": {"session_id": "long", "user_id": "long"}})
        sizes.append(sum(estimate_tokens(message.text) for message in result["chat_history"]))
    return f"tokens at turn 50: {sizes[49]}, at 500: {sizes[-1]}, most: {max(sizes)}; {model.calls - 500} extra calls"


def load_time(talks: list[Task], messages: int, home: Path) -> str:
    settings, user = load_settings(home=home), f"user-{messages}"
    log, texts = open_log(settings), cycle(message["text"] for talk in talks for message in talk["messages"])
    log.append(user, [Turn(str(n // 20), f"{next(texts)} ({n})", f"{next(texts)} ({n})") for n in range(messages // 2)])
    prepare_recall(settings, log, user)
    chain, times = build_rag_chain(home=home, llm=Replay(reply="Noted."), retrieval=False), []
    for asked in islice(talks[messages % 3]["questions"], 80):
        result = chain.invoke(asked["question"], {"configurable": {"session_id": "new", "user_id": user}})
        times.append(1000 * result["usage"]["memory"]["seconds"])
    return f"{messages} messages: median {median(times[1:]):.1f} ms, and {times[0]:.0f} ms for a chain's first turn"


def upkeep_calls(strategy: str, data: Path, home: Path) -> int:
    model = Replay()
    chain = build_rag_chain(home=home, llm=model, retrieval=False, memory=strategy, memory_tokens=MEMORY_TOKENS)
    for question, model.reply in thirty_turns(data):
        chain.invoke(question, {"configurable": {"session_id": strategy}})
        wait_for_upkeep()
    return model.calls - 30


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--peers", required=True, help="a Python that has benchmarks/requirements.txt")
    args = arguments.parse_args()
    conversations = rows(args.data / "locomo" / "conversations.jsonl.gz")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(f"evidence recalled: {mean(evidence_recalled(conversations, folder)):.3f}")
        print(long_conversation([t for name in ENGLISH for t in EvalSet(name, args.data, args.work).tasks], folder))
        for size in (2_000, 20_000):
            print(load_time(conversations, size, folder))
        print(
            "upkeep calls:",
            {s: upkeep_calls(s, args.data, folder) for s in ("summary", "summary-buffer", "entity", "graph")},
        )
    print("langchain-classic:", timed(args.peers, "-m", "benchmarks.legacy_memory", args.data).output)
