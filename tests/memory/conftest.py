import pytest

from rag_memory import build_rag_chain
from rag_memory.memory import wait_for_upkeep
from tests.doubles import session


@pytest.fixture
def talk():
    """Says each message to a newly built chain, as after a restart, and returns the text of the last turn's memory."""

    def say(model, memory, *messages, config=None, **options):
        chain = build_rag_chain(llm=model, memory=memory, **{"retrieval": False} | options)
        for message in messages:
            result = chain.invoke(message, config or session())
            assert wait_for_upkeep(60)
        return "\n".join(message.text for message in result["chat_history"])

    return say
