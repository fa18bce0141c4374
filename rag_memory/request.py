"""Checks what a caller passes to a chain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, Field
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from rag_memory.errors import InputError
from rag_memory.scope import Scope
from rag_memory.scope.wish import KEYS, refuse_keys
from rag_memory.sessions import Turn, check_id
from rag_memory.sessions.log import citations_in
from rag_memory.text.scripts import without_surrogates

MAX_QUESTION_CHARACTERS = 20_000
Resolver = Callable[[str | None, Mapping[str, Any]], Scope]
"""Gives the scope of a user and a call's options."""


class RagInput(TypedDict):
    input: str
    chat_history: NotRequired[Sequence[Any]]


class InputSchema(BaseModel):
    """Answer a question from the user's documents, with citations."""

    # LangChain makes a tool's arguments from this, and would require every key of a TypedDict.
    input: str = Field(description="The question.")
    chat_history: list[Any] | None = Field(None, description="The earlier messages, if the question refers to them.")


@dataclass(frozen=True)
class Request:
    question: str
    history: list[Turn] | None
    """The turns that the caller keeps, if it does."""
    user: str | None
    session: str | None
    """Where the turn is stored, if it is."""
    scope: Scope
    turn_id: str | None = None
    """A turn is stored once, however often it is asked with the same id."""
    in_graph: bool = False
    """Whether the input was a graph's state, whose messages hold the question already."""


def read_request(given: RagInput | str, config: RunnableConfig, resolve: Resolver) -> Request:
    fields: Any = {"input": given} if isinstance(given, str) else given
    if in_graph := isinstance(fields, Mapping) and "input" not in fields and "messages" in fields:
        *earlier, last = turns_of(fields["messages"]) or [Turn("", "", "")]
        if last.answer or not last.question:
            raise InputError("There is no question. End messages with one from the user.")
        fields = {**fields, "input": last.question, "chat_history": [m for turn in earlier for m in as_messages(turn)]}
    if not isinstance(fields, Mapping) or not isinstance(fields.get("input"), str):
        raise InputError('The input is a question, or a dict such as {"input": "How long is the trial?"}.')
    refuse_keys(
        fields, KEYS | {"search_kwargs"}, 'Put path, filter, collection and groups in the config\'s "configurable".'
    )
    user, session, turn_id = (_id(config, name) for name in ("user_id", "session_id", "turn_id"))
    question = check_question(fields["input"])
    history = None if fields.get("chat_history") is None else turns_of(fields["chat_history"])
    session = session if history is None else None
    return Request(question, history, user, session, read_scope(config, resolve), turn_id, in_graph)


def read_scope(config: RunnableConfig, resolve: Resolver) -> Scope:
    options = config.get("configurable", {})
    # A front end that has resolved the scope passes it on.
    return scope if isinstance(scope := options.get("scope"), Scope) else resolve(_id(config, "user_id"), options)


def _id(config: RunnableConfig, name: str) -> str | None:
    value = config.get("configurable", {}).get(name)
    return None if value is None else check_id(name, value)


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
    metadata = {
        "depends_on": sorted(turn.depends_on),
        "sources": list(turn.sources),
        "citations": [citation.as_json() for citation in turn.citations],
        "cut_off": turn.cut_off,
    }
    messages = [HumanMessage(turn.question), AIMessage(turn.answer, response_metadata=metadata)]
    return [message for message in messages if message.content]


def turns_of(history: Any) -> list[Turn]:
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
            told = message.response_metadata
            turns[-1] = replace(
                turns[-1],
                answer=text,
                depends_on=frozenset(map(str, told.get("depends_on", ()))),
                citations=citations_in(told) if "sources" in told else (),  # providers have `citations` of their own
                cut_off=bool(told.get("cut_off")),
            )
    return turns
