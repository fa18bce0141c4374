"""Conversations with no model over real manuals. Needs apt-get and dpkg, which fetch the manuals from Debian."""

import argparse
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from langchain_core.messages import BaseMessage

from benchmarks.sets import ROOT, WORK
from ingest import ingest
from rag_memory import RagOutput, build_rag_chain
from rag_memory.evaluate.script import ScriptedTurn, read_script

QUESTIONS = Path(__file__).parent / "questions"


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

    def replay(self) -> Iterator[tuple[ScriptedTurn, list[BaseMessage], RagOutput]]:
        """Each turn, with its session's history, and its result. A turn with no sources is off topic."""
        chain, histories = build_rag_chain(home=self.home, llm="none"), {}
        for turn in read_script(QUESTIONS / f"{self.name}.jsonl"):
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


def report(manual: Manual) -> str:
    on_topic, off_topic = [], []
    for turn, _, result in manual.replay():
        if turn.sources:
            found, quoted = (any(turn.fitting(p.metadata) for p in result[key]) for key in ("context", "citations"))
            on_topic.append((found, quoted, not result["answered"]))
        else:
            off_topic.append(not result["answered"])
    found, quoted, declined = map(sum, zip(*on_topic, strict=True))
    return (
        f"{manual.name}: of {len(on_topic)} turns, {found} found a right section, {quoted} quoted one, and {declined} "
        f"were declined; of {len(off_topic)} off topic, {sum(off_topic)} were declined"
    )


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__, parents=[WORK])
    work = arguments.parse_args().work
    for manual in (*for_training(work, chinese=False), *for_training(work, chinese=True), *for_testing(work)):
        print(report(manual), flush=True)
