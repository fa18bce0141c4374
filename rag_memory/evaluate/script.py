"""The conversations to replay: JSON Lines, one turn a line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from rag_memory.errors import InputError

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ScriptedTurn(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    question: Words
    answer: str | None = None
    session: Words = "default"
    sources: list[Words] = []
    """Where the answer is: the end of a file's path, and perhaps a heading, as in `plans.md > Refunds`."""
    facts: list[Words] = []
    """Words from earlier turns that memory must show for this question to be answered."""

    def fitting(self, metadata: Mapping[str, Any]) -> list[str]:
        """Those of the sources that a passage with this metadata lies in."""
        trail, fitting = f" > {metadata.get('heading', '')} > ", []
        for label in self.sources:
            file, _, heading = label.partition(" > ")
            if (not heading or f" > {heading} > " in trail) and is_named(str(metadata.get("source", "")), file):
                fitting.append(label)
        return fitting


def is_named(source: str, file: str) -> bool:
    return f"/{source}".endswith("/" + file.removeprefix("./").lstrip("/"))


def read_script(file: Path) -> list[ScriptedTurn]:
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Name a JSON Lines file of turns.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8. Save it as UTF-8 JSON Lines.") from None
    turns = [_parse(line, f"{file}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]
    if not turns:
        raise InputError(f'{file} is empty. Write one turn a line, such as {{"question": "How long is the trial?"}}.')
    return turns


def _parse(line: str, place: str) -> ScriptedTurn:
    try:
        return ScriptedTurn.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = ": ".join(map(str, [place, *problem["loc"][:1], problem["msg"]]))
        raise InputError(
            f"{reason}. A line is a JSON object with a question, and optionally answer, session, sources and facts."
        ) from None
