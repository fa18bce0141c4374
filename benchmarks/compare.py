"""rag-memory beside the tutorial recipe and LlamaIndex: ingest, retrieval, first-token wait, CPU time and start-up."""

import shutil
import sys
from argparse import Namespace
from collections import defaultdict
from itertools import product
from pathlib import Path

from benchmarks.process import Ran, timed
from benchmarks.sets import CHINESE, ENGLISH, SETS, EvalSet, parser

INGEST_FILES = 981


def system(args: Namespace, name: str, action: str, store: Path, place: Path) -> Ran:
    return timed(
        sys.executable if name in ("ours", "bm25") else args.peers,
        "-m",
        "benchmarks.systems",
        name,
        action,
        store,
        place,
    )


def store_of(args: Namespace, name: str, evaluation: str) -> Path:
    made = EvalSet(evaluation, args.data, args.work)
    if name == "ours":
        return made.home
    store = args.work / evaluation / name
    if not (store / "complete").exists():
        shutil.rmtree(store, ignore_errors=True)
        system(args, name, "index", store, made.folder)
        (store / "complete").touch()
    return store


def ingest(args: Namespace) -> None:
    work = args.work / "ingest"
    shutil.rmtree(work, ignore_errors=True)
    (work / "docs").mkdir(parents=True)
    texts = sorted((d["text"] for d in EvalSet("cloud", args.data, args.work).documents), key=len)[-INGEST_FILES:]
    size = sum((work / "docs" / f"{n}.md").write_bytes(text.encode()) for n, text in enumerate(texts))
    print(f"ingest of {size / 1e6:.1f} MB in {len(texts)} files")
    ours = [sys.executable, "-m", "ingest", work / "docs", "--home", work / "ours"]
    runs: dict[str, list[Ran]] = defaultdict(list)
    # The systems take turns, so that a slow spell of the machine falls on all alike.
    for _, name in product(range(args.rounds), args.systems):
        shutil.rmtree(work / name, ignore_errors=True)
        runs[name].append(timed(*ours) if name == "ours" else system(args, name, "index", work / name, work / "docs"))
        if name == "ours":
            runs["ours, nothing changed"].append(timed(*ours))
    for name, some in runs.items():
        print(f"  {name}: {sorted(ran.seconds for ran in some)} s, {max(ran.megabytes for ran in some)} MB")


def retrieval(args: Namespace) -> None:
    plan = {
        "ours": [("search", SETS), ("rewrites", ENGLISH)],
        "recipe": [("search", ENGLISH + CHINESE), ("rewrites", ENGLISH)],
        "llamaindex": [("rewrites", ENGLISH)],
        "bm25": [("search", (*CHINESE, "stard"))],
    }
    for name in (*args.systems, "bm25"):
        for action, sets in plan.get(name, ()):
            for evaluation in (evaluation for evaluation in sets if evaluation in args.sets):
                ran = system(args, name, action, store_of(args, name, evaluation), args.data / evaluation)
                print(name, action, evaluation, ran.output)


def wait(args: Namespace) -> None:
    for name in (name for name in args.systems if name != "recipe_onnx"):
        store, tasks = store_of(args, name, "clapnq"), args.data / "clapnq"
        print(name, "first token", system(args, name, "wait", store, tasks).output)
        print(name, "cold answer", min(system(args, name, "answer", store, tasks) for _ in range(2)))


def cpu(args: Namespace) -> None:
    for action, evaluation in product(("cpu", "cpu, no model"), (e for e in ENGLISH if e in args.sets)):
        ran = system(args, "ours", action, store_of(args, "ours", evaluation), args.data / evaluation)
        print(action, evaluation, ran.output)


def start(args: Namespace) -> None:
    commands = [["-m", module, "--help"] for module in ("ingest", *(f"rag_memory.{m}" for m in _FRONT_ENDS))]
    for python, command in [
        (args.peers, ["-c", "import langchain_chroma"]),
        (sys.executable, ["-c", "import rag_memory"]),
        *((sys.executable, command) for command in commands),
    ]:
        print(*command, min(timed(python, *command).seconds for _ in range(5)))


_FRONT_ENDS = ("chat", "sessions", "evaluate", "serve")
PARTS = {part.__name__: part for part in (ingest, retrieval, wait, cpu, start)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--peers", required=True, help="a Python that has benchmarks/requirements.txt")
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--systems", nargs="+", default=["ours", "recipe", "recipe_onnx", "llamaindex"])
    arguments.add_argument("--sets", nargs="+", default=SETS, help="for retrieval")
    arguments.add_argument("--rounds", type=int, default=3, help="of ingest")
    given = arguments.parse_args()
    for part in given.only:
        PARTS[part](given)
