"""The share of the evidence that memory recalls, on `beam` and `locomo`: ours, without each weight, and the peers'."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks.sets import ROOT, Task, parser, rows
from benchmarks.simulated import Replay
from rag_memory import build_rag_chain, build_recall_retriever
from rag_memory.memory import ranking
from rag_memory.memory.view import Note, leading
from rag_memory.models.embeddings import load_embedder
from rag_memory.models.tokens import estimate_tokens
from rag_memory.sessions import open_log
from rag_memory.sessions.transfer import read_turns
from rag_memory.settings import load_settings
from rag_memory.text.english.questions import FUNCTION_WORDS

LOCOMO_CHARACTERS, BEAM_CHARACTERS = 4000, 7000
Recalled = Callable[[Task], Iterable[str]]
"""For a conversation, the text that is recalled for each of its questions."""


def is_working_chat(talk: Task) -> bool:
    """As in `beam`. In `locomo`, two named people talk."""
    return talk["messages"][0]["speaker"] == "user"


def lines_of(talk: Task) -> Iterator[Task]:
    for m in talk["messages"]:
        role = "user" if m["speaker"] == talk["messages"][0]["speaker"] else "assistant"
        name = None if is_working_chat(talk) else m["speaker"]
        yield {"session": str(m["session"]), "role": role, "name": name, "content": m["text"], "time": m["time"]}


def share_found(talk: Task, asked: Task, recalled: str) -> float:
    evidence = [message["text"].strip() for message in talk["messages"] if message["id"] in asked["evidence"]]
    if not is_working_chat(talk):
        return mean(text in recalled[:LOCOMO_CHARACTERS] for text in evidence)
    prompt, *texts = (" ".join(text.lower().split()) for text in (recalled, *(asked["facts"] or evidence)))
    prompt = prompt[:BEAM_CHARACTERS]
    # A hundred characters of a message count as the message.
    return mean(any(text[at : at + 100] in prompt for at in range(0, max(1, len(text) - 99), 10)) for text in texts)


def report(name: str, talks: Sequence[Task], recalled: Recalled) -> None:
    halves: list[list[float]] = [[], []]
    kinds = defaultdict(list)
    for at, talk in enumerate(talks):
        for asked, text in zip(talk["questions"], recalled(talk), strict=True):
            halves[at % 2].append(share_found(talk, asked, text))
            kinds[asked["category"]].append(halves[at % 2][-1])
    by_kind = ", ".join(f"{kind} {mean(shares):.2f}" for kind, shares in sorted(kinds.items()))
    tuned, other = halves
    print(
        f"{name}: {mean(tuned + other):.3f} (tuned {mean(tuned):.3f}, other {mean(other):.3f}); {by_kind}", flush=True
    )


def ours(home: Path) -> Recalled:
    log, chain = open_log(load_settings(home=home)), build_rag_chain(home=home, llm=Replay(reply="."), retrieval=False)

    def recalled(talk: Task) -> Iterator[str]:
        user = talk["id"]
        log.append(user, read_turns("\n".join(map(json.dumps, lines_of(talk))).encode(), user, user)[user])
        retriever = build_recall_retriever(home=home, user_id=user, k=80)
        for question in (asked["question"] for asked in talk["questions"]):
            if is_working_chat(talk):
                result = chain.invoke({"input": question, "chat_history": []}, {"configurable": {"user_id": user}})
                yield "\n".join(message.text for message in result["chat_history"])
            else:
                yield "\n".join(found.page_content for found in retriever.invoke(question))

    return recalled


def peers(python: str, talks: Sequence[Task]) -> dict[str, dict[str, list[str]]]:
    """What each peer recalls, by conversation. A working chat is also tried with only the user's messages."""
    embed, settings = cache(load_embedder(load_settings()).query), load_settings()
    found: dict[str, dict[str, list[str]]] = defaultdict(dict)
    command = [python, str(ROOT / "benchmarks" / "recall_peers.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def exchange(sent: object) -> Task:
            print(json.dumps(sent), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        for talk in talks:
            for variant in ("", ", user's messages only")[: 1 + is_working_chat(talk)]:
                lines = [line for line in lines_of(talk) if line["role"] == "user" or not variant]
                messages = [
                    {"role": m["role"], "content": f"{m['name']}: " * bool(m["name"]) + m["content"]} for m in lines
                ]
                questions = [asked["question"] for asked in talk["questions"]]
                reply = exchange({"messages": messages, "questions": questions, "stopwords": FUNCTION_WORDS.split()})
                while "embed" in reply:
                    reply = exchange(embed(reply["embed"]).tolist())
                for name, orders in reply["results"].items():
                    ranked = ([lines[at] for at in order] for order in orders)
                    found[name + variant][talk["id"]] = [
                        filled(each, settings.memory_tokens)
                        if is_working_chat(talk)
                        else "\n".join(m["content"] for m in each)
                        for each in ranked
                    ]
    return found


def filled(lines: Iterable[Task], tokens: int) -> str:
    """The messages that fit our budget, dated as ours are. One that is too long is passed over."""
    kept: list[Note] = []
    for line in lines:
        tried = [*kept, Note("recalled", f"{line['time'][:10]} {line['role']}: {line['content']}")]
        kept = tried if leading(tried, tokens, estimate_tokens) == tried else kept
    return "\n".join(note.text for note in kept)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--ablate", action="store_true", help="also set each ranking weight to 0")
    arguments.add_argument("--peers", help="a Python that has benchmarks/requirements.txt")
    args = arguments.parse_args()
    for name in ("beam", "locomo"):
        conversations, own = rows(args.data / name / "conversations.jsonl.gz"), ours(args.work / name / "memory")
        report(f"{name}, rag-memory", conversations, own)
        for weight in ranking.WEIGHTS if args.ablate else ():
            with patch.dict(ranking.WEIGHTS, {weight: 0}):
                report(f"  without {weight}", conversations, own)
        for peer, texts in peers(args.peers, conversations).items() if args.peers else ():
            report(f"{name}, {peer}", conversations, lambda talk, texts=texts: texts[talk["id"]])
