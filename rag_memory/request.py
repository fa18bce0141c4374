"""Checks what a caller passes to a chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from rag_memory.errors import InputError
from rag_memory.sessions import Turn, check_id
from rag_memory.text.scripts import without_surrogates

MAX_QUESTION_CHARACTERS = 20_000


class RagInput(TypedDict):
    input: str
    chat_history: NotRequired[Sequence[Any]]


@dataclass(frozen=True)
class Request:
    question: str
    history: list[Turn] | None
    """The turns that the caller keeps, if it does."""
    user: str | None
    session: str | None
    """Where the turn is stored, if it is."""
    path: str | None


def read_request(given: RagInput | str, config: RunnableConfig) -> Request:
    fields: Any = {"input": given} if isinstance(given, str) else given
    if not isinstance(fields, Mapping) or not isinstance(fields.get("input"), str):
        raise InputError('The input is a question, or a dict such as {"input": "How long is the trial?"}.')
    options = config.get("configurable", {})
    user, session = (
        None if options.get(name) is None else check_id(name, options[name]) for name in ("user_id", "session_id")
    )
    history = None if fields.get("chat_history") is None else _turns(fields["chat_history"])
    path = str(options["path"]) if options.get("path") else None
    return Request(check_question(fields["input"]), history, user, session if history is None else None, path)


def check_question(question: str) -> str:
    if not question.strip():
        raise InputError("The question is empty. Type a question.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"The question has {len(question):,} characters, over the limit of {MAX_QUESTION_CHARACTERS:,}. "
            "Shorten it, or ingest the text as a file."
        )
    return without_surrogates(question)


def as_messages(turn: Turn) -> list[BaseMessage]:
    """The turn as messages that can be passed back in `chat_history`, and still be checked for staleness."""
    metadata = {"depends_on": sorted(turn.depends_on), "sources": list(turn.sources)}
    messages = [HumanMessage(turn.question), AIMessage(turn.answer, response_metadata=metadata)]
    return [message for message in messages if message.content]


def _turns(history: Any) -> list[Turn]:
    """Only what the user and the assistant said: a system message in a history must not reach the model."""
    try:
        if isinstance(history, str | Mapping):
            raise TypeError
        messages = convert_to_messages(history)
    except (TypeError, ValueError, NotImplementedError):
        raise InputError('chat_history is a list of messages, or of pairs such as ("human", "Hello").') from None
    turns: list[Turn] = []
    for message in messages:
        text = without_surrogates(str(message.text))
        if isinstance(message, HumanMessage) and text:
            turns.append(Turn("", text, "", number=len(turns) + 1))
        elif isinstance(message, AIMessage) and text:
            if not turns or turns[-1].answer:
                turns.append(Turn("", "", "", number=len(turns) + 1))
            depends_on, sources = (message.response_metadata.get(key, ()) for key in ("depends_on", "sources"))
            turns[-1] = replace(
                turns[-1], answer=text, depends_on=frozenset(map(str, depends_on)), sources=tuple(sources)
            )
    return turns
