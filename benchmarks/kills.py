"""Kill ingest at random moments, and check that nothing is lost or embedded twice: python -m benchmarks.kills"""

import argparse
import json
import multiprocessing
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from hashlib import shake_128
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import chromadb
import numpy as np
from langchain_core.embeddings import Embeddings

from ingest import ingest
from rag_memory.index.catalog import Catalog, Cursor
from rag_memory.index.chunk import digest
from rag_memory.index.keywords import Keywords
from rag_memory.index.progress import ProgressFile
from rag_memory.settings import load_settings

SECTIONS = 20
FILES = 90
"""With these, Chroma has flushed its graph once, and the next few hundred changes make it flush again."""


class Noted(Embeddings):
    """Gives each text a vector of its own at no cost, and notes in a file which texts it was asked for."""

    def __init__(self, notes: Path, model: str = "first") -> None:
        self.notes, self.model = notes, model

    def embed_query(self, text: str) -> list[float]:
        return [byte - 127.5 for byte in shake_128((self.model + text).encode()).digest(32)]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        with self.notes.open("a", encoding="utf-8") as notes:
            notes.write("".join(json.dumps(text) + "\n" for text in texts))
        return list(map(self.embed_query, texts))

    def asked(self) -> list[str]:
        """The texts since the last call."""
        lines = self.notes.read_text("utf-8").split("\n")[:-1] if self.notes.exists() else []
        self.notes.unlink(missing_ok=True)
        return list(map(json.loads, lines))


def contents(catalog: Catalog) -> list[tuple[str, str, str, bytes]]:
    """All that the catalog holds, without the ids, which depend on its history."""
    pages = catalog.added(0, catalog.head().chunk)
    return sorted((s.source, s.chunk.text, json.dumps(s.chunk.place), s.vector) for page in pages for s in page)


def differences(catalog: Catalog, collection: Any = None) -> list[str]:
    """Where Chroma and the keyword index depart from the catalog. Vectors are compared, as `count()` hides losses.

    `collection` is the one on a Chroma server. Keywords are compared by the chunks that have the word "note".
    """
    head = catalog.head()
    wanted = {stored.id: stored for page in catalog.added(0, head.chunk) for stored in page}
    in_home = ["keywords"] if collection else ["keywords", "chroma"]
    progress = {name: ProgressFile(catalog.folder / name).read() for name in in_home}
    if behind := [f"{name} is behind" for name, its in progress.items() if not its or not _is_at(its.cursor, head)]:
        return behind
    if collection:
        held = collection.get(include=["embeddings", "documents"])
    else:
        assert progress["chroma"]
        # A copy, because a second client inside the folder is itself a way to lose vectors.
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(catalog.folder / "chroma" / progress["chroma"].build, scratch, dirs_exist_ok=True)
            client: Any = chromadb.PersistentClient(scratch, chromadb.Settings(anonymized_telemetry=False))
            with closing(client):
                held = client.get_collection("chunks", embedding_function=None).get(include=["embeddings", "documents"])
    in_chroma = dict(zip(map(int, held["ids"]), held["embeddings"], strict=True))
    in_keywords = Keywords(catalog).at(head).best({"note": 1}, 2 * len(wanted) + 1, None)
    problems = [f"{catalog.size() - len(wanted)} chunks have no vector"] * (catalog.size() != len(wanted))
    problems += ["Chroma holds text"] * any(held["documents"])
    problems += [f"Chroma disagrees on having chunk {chunk}" for chunk in wanted.keys() ^ in_chroma.keys()]
    noted = {chunk for chunk, stored in wanted.items() if "note" in stored.chunk.text.lower().split()}
    problems += [f"the keywords disagree on having chunk {chunk}" for chunk in noted ^ in_keywords.keys()]
    for chunk in wanted.keys() & in_chroma.keys():
        if not np.allclose(in_chroma[chunk], np.frombuffer(wanted[chunk].vector, np.float32), atol=1e-5):
            problems.append(f"Chroma holds something else for chunk {chunk}")
    return problems


def _is_at(cursor: Cursor, head: Cursor) -> bool:
    # The keyword index adds the version of its terms to the epoch.
    return cursor._replace(epoch=cursor.epoch.partition(":")[0]) == head


def write_notes(folder: Path, numbers: range, edition: int = 0) -> None:
    """Files of short sections. An edition changes every other one."""
    folder.mkdir(parents=True, exist_ok=True)
    for n in numbers:
        sections = (f"# Part {s}\n\nThis note says n{n}s{s}e{edition * (s % 2)}.\n" for s in range(SECTIONS))
        (folder / f"{n}.md").write_text("\n".join(sections), encoding="utf-8")


def start(work: Callable[..., object], *args: Any, **kwargs: Any) -> BaseProcess:
    """A process that has its imports behind it, so that a kill lands in the work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["chromadb", "langchain_core.embeddings.embeddings", "ingest.sync", "ingest.worker"])
    process = context.Process(target=work, args=args, kwargs=kwargs)
    process.start()
    return process


def kill_once(project: Path, moment: str, delay: float) -> tuple[bool, list[str]]:
    """Kill a run `delay` seconds after the moment, and run again. Gives whether the kill landed, and all faults."""
    docs, home, embeddings = project / "docs", project / "home", Noted(project / "asked")
    with closing(Catalog(load_settings(home=home))) as catalog:
        chroma = catalog.folder / "chroma"
        before = {text for _, text, _, _ in contents(catalog)}
        graphs = {file: file.stat().st_mtime_ns for file in chroma.glob("*/*/data_level0.bin")}
        reached = {
            "start": lambda: True,
            "keywords": lambda: not (catalog.folder / "keywords/progress.json").exists(),
            "chroma": lambda: not (chroma / "progress.json").exists(),
            "flush": lambda: any(not file.exists() or file.stat().st_mtime_ns != was for file, was in graphs.items()),
        }[moment]
        run = start(ingest, docs, home=home, embeddings=embeddings)
        while run.is_alive() and not reached():
            time.sleep(0.0002)
        run.join(delay)
        run.kill()
        run.join()

        first, space = embeddings.asked(), catalog.space()
        assert space
        hashes = catalog.embedded(space, [digest(text.encode()) for text in first])
        stored = before | {text for text in first if digest(text.encode()) in hashes}
        whole = set(Counter(source for source, *_ in contents(catalog)).values()) == {SECTIONS}
        ingest(docs, home=home, embeddings=embeddings)
        problems = differences(catalog) + ["a file was stored in part"] * (not whole)
        problems += [f"embedded again: {text!r}" for text in {*embeddings.asked()} & stored | {*first} & before]
        lines = [line for file in docs.iterdir() for line in file.read_text("utf-8").split("\n") if "note" in line]
        if sorted(lines) != sorted(text.partition("\n")[2] for _, text, _, _ in contents(catalog)):
            problems.append("the catalog differs from the files")
    return bool(run.exitcode), problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance, landed, faults = random.Random(args.seed), Counter[str](), 0
    with tempfile.TemporaryDirectory() as scratch:
        base, project = Path(scratch, "base"), Path(scratch, "project")
        write_notes(base / "docs", range(FILES))
        began = time.monotonic()
        ingest(base / "docs", home=base / "home", embeddings=Noted(Path(scratch, "asked")))
        seconds = time.monotonic() - began
        while landed.total() < args.kills:
            moment = chance.choice(["start", "start", "keywords", "chroma", "flush"])
            shutil.copytree(base, project)
            # Many edits make the followers start a new build. Few make Chroma flush into the files that it has.
            write_notes(project / "docs", range(5 if moment == "flush" else chance.choice([5, 40])), edition=1)
            write_notes(project / "docs", range(FILES, FILES + 15))
            (project / "docs" / f"{FILES - 1}.md").unlink()
            longest = {"start": seconds / 2, "keywords": 0.05, "chroma": seconds / 4, "flush": 0.002}[moment]
            killed, problems = kill_once(project, moment, chance.uniform(0, longest))
            landed[moment] += killed
            faults += bool(problems)
            print(f"{landed.total():>3} {moment:<9}{'' if killed else '(too late) '}{problems[:3] or 'ok'}", flush=True)
            shutil.rmtree(project)
    print(f"{landed.total()} kills {dict(landed)}: {faults} with faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
