"""Ingest and search at 5,000 and at 50,000 chunks. The chunks are short, random mixes of the sets' sentences."""

import json
import random
import shutil
import sys
from statistics import median
from time import perf_counter

from benchmarks.process import timed
from benchmarks.sets import EvalSet, history_of, parser
from rag_memory import build_history_aware_retriever
from rag_memory.text.sentences import split_sentences

SECTIONS_A_FILE = 10

if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    sets = [EvalSet(name, args.data, args.work) for name in ("clapnq", "fiqa")]
    sentences = [s for e in sets for d in e.documents for s in split_sentences(d["text"]) if 60 < len(s) < 200]
    homes = {}
    for chunks in (5_000, 50_000):
        work, chance = args.work / f"scale-{chunks}", random.Random(chunks)
        shutil.rmtree(work, ignore_errors=True)
        (work / "docs").mkdir(parents=True)
        for n in range(chunks // SECTIONS_A_FILE):
            sections = (f"# Part {n}.{m}\n\n{' '.join(chance.sample(sentences, 2))}" for m in range(SECTIONS_A_FILE))
            (work / "docs" / f"{n}.md").write_text("\n\n".join(sections), encoding="utf-8")
        homes[chunks] = work / "home"
        ran = timed(sys.executable, "-m", "ingest", work / "docs", "--home", homes[chunks], "--json")
        made = json.loads(ran.output)["chunks"]
        print(
            f"{made} chunks: {ran.seconds} s, {1000 * ran.seconds / made:.2f} ms a chunk, {ran.megabytes} MB",
            flush=True,
        )
    for chunks, home in homes.items():
        retriever, times = build_history_aware_retriever(home=home, llm="none"), []
        for task in sets[0].tasks[::2]:
            start = perf_counter()
            retriever.invoke({"input": task["question"], "chat_history": history_of(task)})
            times.append(perf_counter() - start)
        print(f"search with reranking at {chunks}: median {1000 * median(times[1:]):.0f} ms")
