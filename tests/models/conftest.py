import asyncio

import pytest

from rag_memory import build_rag_chain
from tests.doubles import session
from tests.openai_server import KEY


@pytest.fixture
def chain_for(openai_server):
    def build(**options):
        usual = {"llm": "qwen3:8b", "base_url": openai_server.url, "retrieval": False, "api_key": KEY}
        return build_rag_chain(**usual | options)

    return build


@pytest.fixture(params=["sync", "async"])
def ask(request):
    if request.param == "sync":
        return lambda chain, question: chain.invoke(question, session())
    return lambda chain, question: asyncio.run(chain.ainvoke(question, session()))
