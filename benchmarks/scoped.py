"""A turn with no model under scopes of each size, at 100,000 chunks: embedded, and on PostgreSQL with a Chroma server.

A chunk is two of a set's sentences, and its vector the sum of theirs, which spares embedding them all. The scopes take
turns, so that a drift in the machine's speed meets them alike.
"""

import json
import os
import random
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

from benchmarks.process import resident_megabytes
from benchmarks.sets import EvalSet, parser
from ingest.store import Store
from rag_memory import build_rag_chain
from rag_memory.index.catalog import Catalog, File
from rag_memory.index.chunk import Chunk
from rag_memory.index.space import new_space
from rag_memory.index.writer import writing
from rag_memory.models.embedder import unit
from rag_memory.models.embeddings import configure
from rag_memory.text.sentences import split_sentences
from tests.servers import Chroma, Postgres

FOLDERS, CHUNKS_A_FILE = 100, 10
SHARES = (100, 99, 50, 20, 10, 1)
"""How many of the folders each user may read."""


def fill(options: dict[str, Any], sentences: list[str], size: int) -> None:
    settings, embedder = configure(None, options)
    catalog, chance, vectors = Catalog(settings), random.Random(0), embedder.vectors(sentences)
    with writing(catalog) as writer:
        writer.start_epoch(space := new_space(embedder))
        for first in range(0, size // CHUNKS_A_FILE, FOLDERS):
            files, by_hash = [], {}
            for n in range(first, first + FOLDERS):
                pairs = [chance.sample(sentences, 2) for _ in range(CHUNKS_A_FILE)]
                chunks = [Chunk(" ".join(pair), f"Part {n}.{m}") for m, pair in enumerate(pairs)]
                sums = unit([vectors[one] + vectors[other] for one, other in pairs])
                by_hash |= {chunk.hash: vector.tobytes() for chunk, vector in zip(chunks, sums, strict=True)}
                described = json.dumps({"year": 2000 + chance.randrange(25)})
                files.append((File(f"docs/{n % FOLDERS}/{n}.md", str(n), "", "", len(chunks), "", described), chunks))
            writer.add_vectors(space, by_hash)
            writer.replace(files)
        Store(catalog, writer, embedder).catch_up()


def measure(options: dict[str, Any], questions: list[str]) -> None:
    access = options["home"].parent / "access.toml"
    groups = [f'g{share} = ["u{share}"]' for share in SHARES]
    rules = [f'"docs/{n}" = {json.dumps([f"g{share}" for share in SHARES if n < share])}' for n in range(FOLDERS)]
    access.write_text("\n".join(["[groups]", *groups, "[paths]", *rules]), "utf-8")
    plain, restricted = (build_rag_chain(llm="none", memory="none", access=a, **options) for a in (None, access))
    scopes = {"open": (plain, {})} | {f"may read {share}%": (restricted, {"user_id": f"u{share}"}) for share in SHARES}
    scopes["filter, 4%"] = plain, {"filter": {"year": 2024}}
    scopes["filter, 80%"] = plain, {"filter": {"year": {"$gte": 2005}}}
    scopes["path, 1%"] = plain, {"path": "docs/7"}
    taken: dict[str, list[tuple[float, float]]] = {name: [] for name in scopes}
    for number, question in enumerate(questions):
        for at, (name, (chain, asked)) in enumerate(scopes.items()):
            # Scores are cached by question, so each scope gets its own spelling of it.
            start = perf_counter(), process_time()
            chain.invoke(question + "?" * at, {"configurable": asked})
            taken[name].append((perf_counter() - start[0], process_time() - start[1]))
            if not number and not at:
                before = resident_megabytes(os.getpid())
    base = median(wall for wall, _ in taken["open"])
    for name, times in taken.items():
        wall, cpu = (median(column) for column in zip(*times, strict=True))
        print(f"  {name}: {1000 * wall:.0f} ms, {wall / base:.2f}x; CPU {1000 * cpu:.0f} ms; first {times[0][0]:.2f} s")
    print(f"  memory: {before} MB after an open turn, {resident_megabytes(os.getpid())} MB at the end", flush=True)


if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("--chunks", type=int, default=100_000)
    flags.add_argument("--stores", nargs="+", default=["embedded", "servers"])
    args = flags.parse_args()
    source = EvalSet("clapnq", args.data, args.work)
    pool = list({s: 0 for d in source.documents for s in split_sentences(d["text"]) if 100 < len(s) < 300})[:4000]
    asked = [task.get("rewrite") or task["question"] for task in source.tasks[::6]]
    for stores in args.stores:
        with ExitStack() as stack:
            folders = [Path(stack.enter_context(TemporaryDirectory())) for _ in range(3)]
            given: dict[str, Any] = {"home": folders[0] / "home"}
            if stores == "servers":
                postgres, chroma = Postgres(folders[1]), Chroma(folders[2])
                for server in (postgres, chroma):
                    stack.callback(server.stop)
                    server.start()
                given |= {"catalog_url": postgres.url, "chroma_url": chroma.url}
            fill(given, pool, args.chunks)
            print(stores)
            measure(given, asked)
