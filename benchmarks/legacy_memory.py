"""Counts the model calls that LangChain's deprecated memory classes make over 30 turns."""

import sys
from pathlib import Path

from benchmarks.sets import rows
from benchmarks.simulated import Replay

MEMORY_TOKENS = 400


def thirty_turns(data: Path) -> list[tuple[str, str]]:
    said = [message["text"] for message in rows(data / "locomo" / "conversations.jsonl.gz")[0]["messages"][:60]]
    return list(zip(said[::2], said[1::2], strict=True))


if __name__ == "__main__":
    from langchain_classic import memory
    from langchain_community.memory.kg import ConversationKGMemory

    for name, kind, options in (
        ("summary", memory.ConversationSummaryMemory, {}),
        ("summary-buffer", memory.ConversationSummaryBufferMemory, {"max_token_limit": MEMORY_TOKENS}),
        ("entity", memory.ConversationEntityMemory, {}),
        ("graph", ConversationKGMemory, {}),
    ):
        model = Replay(reply="Caroline")  # one entity a turn
        legacy, before = kind(llm=model, **options), 0
        for question, answer in thirty_turns(Path(sys.argv[1])):
            calls = model.calls
            legacy.load_memory_variables({"input": question})
            before += model.calls - calls
            legacy.save_context({"input": question}, {"output": answer})
        print(f"{name} {model.calls} ({before} before the reply)", end="; ")
