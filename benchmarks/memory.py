"""Memory: tokens in a long conversation, time with a long history, and upkeep calls over 30 turns."""

import tempfile
from itertools import cycle
from pathlib import Path
from statistics import median
from time import process_time

from langchain_core.runnables import Runnable

from benchmarks.legacy_memory import MEMORY_TOKENS, thirty_turns
from benchmarks.process import timed
from benchmarks.sets import ENGLISH, EvalSet, Task, parser, rows
from benchmarks.simulated import Replay
from rag_memory import build_rag_chain
from rag_memory.memory import wait_for_upkeep
from rag_memory.memory.recall import prepare_recall
from rag_memory.models.tokens import estimate_tokens
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings


def long_conversation(tasks: list[Task], home: Path) -> str:
    model, sizes = Replay(), []
    chain = build_rag_chain(home=home, llm=model, retrieval=False)
    for task in tasks[:500]:
        model.reply = task["answer"]
        result = chain.invoke(task["question"], {"configurable": {"session_id": "long", "user_id": "long"}})
        sizes.append(sum(estimate_tokens(message.text) for message in result["chat_history"]))
    return f"tokens at turn 50: {sizes[49]}, at 500: {sizes[-1]}, most: {max(sizes)}; {model.calls - 500} extra calls"


def history_cost(talks: list[Task], turns: int, home: Path) -> str:
    """CPU time of whole turns, with the encoder loaded. Each first turn has a new chain, which has cached nothing."""
    settings, user = load_settings(home=home), f"user-{turns}"
    log, texts = open_log(settings), cycle(message["text"] for talk in talks for message in talk["messages"])
    log.append(user, [Turn(str(n // 20), next(texts), next(texts), id=str(n)) for n in range(turns)])
    prepare_recall(settings, log, user)
    questions = (asked["question"] for asked in talks[0]["questions"])

    def turn_time(chain: Runnable, *users: str) -> float:
        start = process_time()
        for each in users:
            chain.invoke(next(questions), {"configurable": {"session_id": "new", "user_id": each}})
        return 1000 * (process_time() - start)

    chains = [build_rag_chain(home=home, llm=Replay(reply="Noted."), retrieval=False) for _ in range(9)]
    first = median(turn_time(chain, user) for chain in chains)
    pair = median(turn_time(chains[0], user, f"beside-{user}") for _ in range(30))
    return f"{turns} turns: {first:.0f} ms for a first turn; {pair:.0f} ms for a turn of theirs and one of another user"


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
        print(long_conversation([t for name in ENGLISH for t in EvalSet(name, args.data, args.work).tasks], folder))
        for size in (2_000, 40_000):
            print(history_cost(conversations, size, folder))
        print(
            "upkeep calls:",
            {s: upkeep_calls(s, args.data, folder) for s in ("summary", "summary-buffer", "entity", "graph")},
        )
    print("langchain-classic:", timed(args.peers, "-m", "benchmarks.legacy_memory", args.data).output)
