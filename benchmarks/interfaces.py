"""A turn through each interface, on a small and a large index, and in a short and a long session. Needs Linux."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter

import httpx
import pexpect
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from benchmarks.load_rig import Worker
from benchmarks.process import resident_megabytes, timed
from benchmarks.sets import ROOT, EvalSet, Task, parser
from benchmarks.simulated import Replay
from ingest import ingest
from rag_memory import build_rag_chain
from rag_memory.memory import wait_for_upkeep
from rag_memory.memory.manager import NAMES

TURNS = 30
Figures = Iterator[tuple[str, str]]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def a_turn(ask: Callable[[str], object], questions: list[str]) -> str:
    return f"{1000 * median(seconds(ask, question) for question in questions):.0f} ms"


def session(name: object) -> dict[str, dict[str, str]]:
    return {"configurable": {"session_id": str(name), "user_id": str(name)}}


def from_python(stores: dict[str, str], questions: list[str]) -> Figures:
    def fresh_chain():
        """It has none of the questions' vectors yet."""
        chain = build_rag_chain(**stores)
        chain.invoke("Is it ready?")
        return chain

    chain = fresh_chain()
    yield "invoke", a_turn(lambda question: chain.invoke(question, session("invoke")), questions)
    chain = fresh_chain()
    yield "stream", a_turn(lambda question: list(chain.stream(question, session("stream"))), questions)
    chain = fresh_chain()
    with asyncio.Runner() as runner:
        yield "ainvoke", a_turn(lambda question: runner.run(chain.ainvoke(question, session("ainvoke"))), questions)
        configs = [session(n) for n in range(TURNS)]
        yield "abatch", f"{1000 * seconds(runner.run, fresh_chain().abatch(questions, configs)) / TURNS:.0f} ms a turn"
    configs = [session(-n) for n in range(1, TURNS + 1)]
    yield "batch", f"{1000 * seconds(fresh_chain().batch, questions, configs) / TURNS:.0f} ms a turn"


def over_http(stores: dict[str, str], questions: list[str], folder: Path) -> Figures:
    worker = Worker(folder, stores)
    worker.start()
    try:
        with httpx.Client(base_url=worker.url, trust_env=False, timeout=60) as http:

            def ask(question: str) -> None:
                body = {"messages": [{"role": "user", "content": question}], "session_id": "http"}
                http.post("/v1/chat/completions", json=body).raise_for_status()

            yield "HTTP", a_turn(ask, questions)
    finally:
        worker.stop()


def over_mcp(home: str, questions: list[str]) -> Figures:
    async def call(tool: str, argument: str) -> str:
        arguments, times = ["-m", "rag_memory.mcp", "--home", home], []
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            for question in questions:
                start = perf_counter()
                assert not (await client.call_tool(tool, {argument: question} if argument else {})).is_error
                times.append(perf_counter() - start)
        return f"{1000 * median(times):.0f} ms"

    for tool, argument in (("search", "query"), ("ask", "question"), ("list_documents", "")):
        yield f"MCP {tool}", asyncio.run(call(tool, argument))


def backed_up(home: str) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        for command, place in (("save", home), ("restore", f"{scratch}/home")):
            ran = timed(sys.executable, "-m", "rag_memory.backup", command, f"{scratch}/a.zip", "--home", place)
            yield f"backup {command}", f"{ran.seconds} s"


def in_the_chat(stores: dict[str, str], questions: list[str]) -> Figures:
    chat = [sys.executable, "-m", "rag_memory.chat", *(f"--{k.replace('_', '-')}={v}" for k, v in stores.items())]
    yield "one-shot", f"{min(timed(*chat, questions[0]).seconds for _ in range(3))} s"
    start, environment = perf_counter(), os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with pexpect.spawn(chat[0], [*chat[1:], "--user=chat"], env=environment, encoding="utf-8") as terminal:
        terminal.delaybeforesend = None

        def enter(line: str) -> None:
            terminal.send(line + "\r")
            terminal.expect_exact("\x1b[?2004h")  # each prompt turns on bracketed paste

        terminal.expect_exact("\x1b[?2004h")
        yield "chat, prompt shown", f"{perf_counter() - start:.2f} s"
        yield "chat", a_turn(enter, questions)
        yield "chat, idle afterwards", f"{resident_megabytes(terminal.pid)} MB"


def in_a_long_session(tasks: list[Task], turns: int, home: Path) -> Figures:
    def run(module: str, *arguments: object) -> str:
        return f"{timed(sys.executable, '-m', f'rag_memory.{module}', *arguments, '--home', home).seconds} s"

    said = [(f"{task['question']} ({n})", task["answer"]) for n, task in enumerate(islice(cycle(tasks), turns))]
    messages = (
        {"session": "long", "role": role, "content": text}
        for turn in said
        for role, text in zip(("user", "assistant"), turn, strict=True)
    )
    (talk := home.parent / "talk.jsonl").write_text("\n".join(map(json.dumps, messages)), "utf-8")
    yield "sessions import", run("sessions", "import", talk, "--user=long")
    for command in (["list"], ["show", "long"], ["export"]):
        yield f"sessions {command[0]}", run("sessions", *command, "--user=long")
    yield "one-shot", run("chat", tasks[0]["question"], "--session=long", "--user=long")
    for strategy in ("window+recall", *NAMES[1:]):
        chain = build_rag_chain(home=home, llm=Replay(reply="NONE"), memory=strategy, retrieval=False)
        times = []
        for task in tasks[:10]:
            times.append(seconds(chain.invoke, task["question"], session("long")))
            wait_for_upkeep()
        yield f"memory={strategy}", f"{1000 * median(times):.0f} ms"
    yield "sessions delete", run("sessions", "delete", "long", "--user=long")

    script = ({"question": q, "answer": a, "sources": ["plans.md"]} for q, a in said[: turns // 10])
    talk.write_text("\n".join(map(json.dumps, script)), "utf-8")
    yield f"evaluate retrieval, {turns // 10} turns", run("evaluate", "retrieval", talk)
    yield f"evaluate memory, {turns // 10} turns", run("evaluate", "memory", talk, "--chart", talk.with_suffix(".svg"))


def show(title: str, *parts: Figures) -> None:
    print(title)
    for part in parts:
        for name, figure in part:
            print(f"  {name}: {figure}", flush=True)


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    os.environ |= {"PYTHONPATH": str(ROOT), "RAG_MEMORY_LLM": "none"}
    large = EvalSet("cloud", args.data, args.work)
    lines = (ROOT / "data" / "conversations" / "retrieval.jsonl").read_text("utf-8").splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "home")
        ingest(ROOT / "data" / "handbook", home=small)
        for number, (home, tasks) in enumerate([(small, map(json.loads, lines)), (large.home, large.tasks)]):
            asked = [task["question"] for task in islice(cycle(tasks), TURNS)]
            given = {"home": str(home), "sessions_url": f"sqlite:///{scratch}/{number}.db"}
            turns = from_python(given, asked), over_http(given, asked, Path(scratch)), in_the_chat(given, asked)
            show(str(home), *turns, over_mcp(str(home), asked), backed_up(str(home)))
        for length in (200, 2000):
            show(f"A session of {length} turns", in_a_long_session(large.tasks, length, small))
