"""Conversations with no model over real manuals and made-up drives. apt-get and dpkg fetch the manuals from Debian."""

import argparse
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from langchain_core.messages import BaseMessage

from benchmarks.sets import ROOT, WORK
from ingest import ingest
from rag_memory import RagOutput, build_rag_chain
from rag_memory.evaluate.script import ScriptedTurn

QUESTIONS = Path(__file__).parent / "questions"
READ = 500
"""Characters of a reply that count, or half as many in Chinese: a page that holds the answer somewhere is no answer."""

_NO_LETTER = re.compile(r"\[\d+\]|[\W_]")
_HAN = re.compile("[\u4e00-\u9fff]")


class LabelledTurn(ScriptedTurn):
    spans: Sequence[str] = ()
    """Words of the documents that answer it. A turn with none should be declined."""


def holds(reply: str, spans: Sequence[str]) -> bool:
    """Whether the reply's start has a short span whole, or two thirds of a long one."""
    shown = _NO_LETTER.sub("", reply[: READ // 2 if len(_HAN.findall(reply)) > 20 else READ]).lower()
    for span in (_NO_LETTER.sub("", span).lower() for span in spans):
        size = len(span) if len(span) < 60 else len(span) * 2 // 3
        if any(span[at : at + size] in shown for at in range(len(span) - size + 1)):
            return True
    return False


@dataclass(frozen=True)
class Manual:
    name: str
    work: Path
    folder: str
    """In the unpacked packages or, with none, in this project."""
    packages: Sequence[str] = ()
    include: Sequence[str] = ("*.html",)
    exclude: Sequence[str] = ()

    @cached_property
    def home(self) -> Path:
        work = self.work / self.name
        if self.packages and not (work / "files").exists():
            work.mkdir(parents=True, exist_ok=True)
            subprocess.run(["apt-get", "download", *self.packages], cwd=work, check=True, capture_output=True)
            for package in work.glob("*.deb"):
                subprocess.run(["dpkg", "-x", package, work / "files"], check=True)
        folder = (work / "files/usr/share/doc" if self.packages else ROOT) / self.folder
        ingest(folder, home=work / "home", include=self.include, exclude=self.exclude)
        return work / "home"

    @property
    def turns(self) -> list[LabelledTurn]:
        lines = (QUESTIONS / f"{self.name}.jsonl").read_text("utf-8").splitlines()
        return [*map(LabelledTurn.model_validate_json, lines)]

    def replay(self) -> Iterator[tuple[LabelledTurn, list[BaseMessage], RagOutput]]:
        """Each turn, with its session's history, and its result."""
        chain, histories = build_rag_chain(home=self.home, llm="none"), {}
        for turn in self.turns:
            history = histories.get(turn.session, [])
            result = chain.invoke({"input": turn.question, "chat_history": history})
            histories[turn.session] = history + result["messages"]
            yield turn, history, result


def for_training(work: Path, *, chinese: bool) -> list[Manual]:
    if chinese:
        handbook = Manual("debian-handbook", work, "debian-handbook/html/zh-CN", ["debian-handbook"])
        return [handbook, Manual("sample-zh", work, "data/handbook/zh", include=())]
    git = Manual("git", work, "git-doc", ["git-doc"], ["/git*.html", "/user-manual.html"])
    return [git, Manual("sample-en", work, "data/handbook/en", include=())]


def for_testing(work: Path) -> list[Manual]:
    lists = [f"{name}*" for name in ("release-", "bookindex", "catalog-", "infoschema-", "ecpg-", "spi-")]
    return [
        Manual("postgresql", work, "postgresql-doc-15/html", ["postgresql-doc-15"], exclude=lists),
        Manual("debian-faq", work, "", ["debian-faq-zh-cn", "maint-guide-zh-cn"]),
        Manual("debian-policy", work, "debian-policy/policy.html", ["debian-policy"], ["ch-*.html", "ap-*.html"]),
        Manual("installation-guide", work, "installation-guide-amd64/zh_CN", ["installation-guide-amd64"]),
    ]


def drive(name: str, work: Path) -> Manual:
    return Manual(f"drive-{name}", work, f"benchmarks/drives/{name}", include=())


def report(manual: Manual) -> str:
    right = wrong = offered = 0
    for turn, _, result in manual.replay():
        is_right = result["answered"] and holds(result["answer"], turn.spans)
        right, wrong = right + is_right, wrong + (result["answered"] and not is_right)
        offered += not result["answered"] and any(turn.fitting(passage.metadata) for passage in result["context"])
    answerable = sum(bool(turn.spans) for turn in manual.turns)
    line = f"{manual.name}: of {len(manual.turns)} turns, {answerable} answerable: {right} right, {wrong} wrong"
    return line + f", {offered} unsure with a right section offered" * any(turn.sources for turn in manual.turns)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__, parents=[WORK])
    work = arguments.parse_args().work
    drives = [drive(name, work) for name in ("freight", "factory", "clinic", "school")]
    for manual in (*drives, *for_training(work, chinese=False), *for_training(work, chinese=True), *for_testing(work)):
        print(report(manual), flush=True)
