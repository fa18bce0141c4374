"""/v1/page: what only the web page asks for. It changes with the page, and is no public API."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from rag_memory.index.sources import ancestors
from rag_memory.parts import Parts
from rag_memory.serve.highlights import highlight
from rag_memory.serve.markup import Node, claims_for, parse
from rag_memory.serve.protocol import Json

MAX_FOLDERS = 2000
"""The shallowest are offered."""

Text = Annotated[str, Field(max_length=100_000)]


class Answer(BaseModel):
    text: Text
    cited: set[Annotated[int, Field(ge=0, lt=1000)]] = set()


class Answers(BaseModel):
    answers: list[Answer] = Field(max_length=100)


class Passage(BaseModel):
    text: Text
    answer: Answer
    number: int = 0
    """By which the answer cites it."""


def page_routes(parts: Parts) -> APIRouter:
    routes = APIRouter(prefix="/page")

    @routes.get("/user")
    async def describe_user(request: Request) -> Json:
        return {"name": request.state.rag_user, "model": parts.model and parts.model.name, "searches": parts.searches}

    @routes.get("/folders")
    def list_folders(request: Request) -> Json:
        files = parts.scope(request.state.rag_user, {}).files(parts.settings)
        counts = Counter(folder for file in files for folder in ancestors(file.source)[1:-1])
        # A folder that holds everything narrows nothing.
        narrower = sorted((f for f, count in counts.items() if count < len(files)), key=lambda f: f.count("/"))
        return {"data": sorted(narrower[:MAX_FOLDERS], key=lambda folder: folder.casefold().split("/"))}

    @routes.post("/answers")
    def format_answers(given: Answers) -> list[Node]:
        return [parse(answer.text, answer.cited) for answer in given.answers]

    @routes.post("/passage")
    def format_passage(given: Passage) -> Node:
        tree, answer = parse(given.text), given.answer
        # In "According to [1], ...", the claim follows its citation.
        if not highlight(tree, claims_for(given.number, answer.text, answer.cited)):
            highlight(tree, [answer.text])
        return tree

    return routes
