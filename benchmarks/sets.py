"""Evaluation sets: a folder each, with `documents.jsonl.gz` and `tasks.jsonl.gz`."""

import argparse
import gzip
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rag_memory.evaluate import metrics

ENGLISH, CHINESE = ("clapnq", "cloud", "fiqa"), ("kdconv", "cmrc")
SETS = (*ENGLISH, *CHINESE, "stard", "xquad-de-de", "xquad-en-zh", "xquad-zh-en")
ROOT = Path(__file__).parent.parent
Task = dict[str, Any]
WORK = argparse.ArgumentParser(add_help=False)
WORK.add_argument(
    "--work", type=Path, default=Path(tempfile.gettempdir(), "rag-memory-benchmarks"), help="where indexes are kept"
)


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, parents=[WORK])
    made.add_argument("data", type=Path, help="the folder of evaluation sets")
    return made


def rows(file: Path) -> list[Task]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@dataclass
class EvalSet:
    name: str
    data: Path
    work: Path

    @cached_property
    def documents(self) -> list[Task]:
        return rows(self.data / self.name / "documents.jsonl.gz")

    @cached_property
    def tasks(self) -> list[Task]:
        """Each with `gold`, the names of the files that answer it."""
        names = {document["id"]: f"{n}.md" for n, document in enumerate(self.documents)}
        tasks = rows(self.data / self.name / "tasks.jsonl.gz")
        return [task | {"gold": {names[key] for key in task["gold_ids"]}} for task in tasks]

    @cached_property
    def folder(self) -> Path:
        """One file for each document."""
        folder = self.work / self.name / "docs"
        folder.mkdir(parents=True, exist_ok=True)
        for n, document in enumerate(self.documents):
            if not (folder / f"{n}.md").exists():
                (folder / f"{n}.md").write_text(document["text"], encoding="utf-8")
        return folder

    @cached_property
    def home(self) -> Path:
        from ingest import ingest

        ingest(self.folder, home=self.work / self.name / "home")
        return self.work / self.name / "home"


def history_of(task: Task) -> list[tuple[str, str]]:
    return [message for question, answer in task["history"] for message in (("human", question), ("ai", answer))]


def ndcg(sources: Sequence[str], gold: set[str]) -> float:
    """nDCG@5 over the distinct files of the first five passages."""
    return metrics.ndcg(list(dict.fromkeys(Path(source).name for source in sources[:5])), gold, 5)
