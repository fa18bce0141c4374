"""Replays a conversation under one memory strategy, in a session store of its own."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.runnables import RunnableConfig

from rag_memory.chain import assemble
from rag_memory.evaluate.metrics import lost_facts
from rag_memory.evaluate.script import ScriptedTurn
from rag_memory.memory import wait_for_upkeep
from rag_memory.models.meter import Meter
from rag_memory.models.tokens import estimate_tokens
from rag_memory.parts import Parts
from rag_memory.request import read_request
from rag_memory.sessions import LOCAL_USER, Turn


@dataclass
class MemoryScore:
    memory: str
    tokens: list[int] = field(default_factory=list)
    """The size of memory at each turn."""
    model_calls: int = 0
    upkeep_calls: int = 0
    upkeep_tokens: int = 0
    facts: int = 0
    lost: list[str] = field(default_factory=list)


def score_memory(script: Iterable[ScriptedTurn], memory: str, **options: Any) -> MemoryScore:
    """Takes `build_rag_chain`'s options. A turn's `answer` is replayed; the chain answers a turn that has none."""
    score, meter = MemoryScore(memory), Meter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        parts = Parts(**{**options, "memory": memory, "sessions_url": f"sqlite:///{folder / 'sessions.db'}"})
        stack.callback(meter.watch(parts.model))
        chain, count = assemble(parts), parts.model.count if parts.model else estimate_tokens
        for turn in script:
            config: RunnableConfig = {"configurable": {"user_id": LOCAL_USER, "session_id": turn.session}}
            request = read_request(turn.question, config, parts.scope)
            view = parts.memory.load(request).view
            score.tokens.append(view.tokens(count))
            score.facts += len(turn.facts)
            score.lost += lost_facts(turn.facts, "\n".join(message.text for message in view.messages()))
            if turn.answer is None:
                chain.invoke(turn.question, config)
            else:
                parts.memory.record(request, Turn(turn.session, turn.question, turn.answer))
            wait_for_upkeep()
    upkeep = meter.usage["upkeep"]
    score.model_calls = sum(job["calls"] for job in meter.usage.values())
    score.upkeep_calls, score.upkeep_tokens = upkeep["calls"], upkeep["input_tokens"] + upkeep["output_tokens"]
    return score
