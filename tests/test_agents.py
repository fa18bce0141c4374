import asyncio
import os
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from ingest import ingest
from rag_memory import build_history_aware_retriever, build_rag_chain, build_search_tool
from tests.doubles import ScriptedModel, write_files
from tests.scope.company import PAY, as_user, sources

TRIAL = "How long is the Otter plan's trial?"


class Agent(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


@pytest.mark.parametrize(("user", "may_read"), [("ada", True), ("bob", False)])
def test_an_agent_searches_as_its_caller_whatever_its_model_asks(access, user, may_read):
    call = {"name": "search_documents", "args": {"query": PAY, "groups": ["hr"], "user_id": "ada"}, "id": "1"}
    model = Agent(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")]))
    found = create_agent(model, [build_search_tool(access=access)]).invoke({"messages": [PAY]}, as_user(user))[
        "messages"
    ][2]
    assert ("[1] docs/hr/pay.md > Wages" in found.text, "73519" in found.text) == (may_read, may_read)
    assert found.artifact and ("docs/hr/pay.md" in sources(found.artifact)) == may_read


def test_an_agent_is_told_of_a_bad_query_and_can_use_the_whole_chain(home):
    assert "empty" in build_search_tool().invoke({"query": " "})
    assert "21 days" in build_rag_chain().as_tool().invoke({"input": TRIAL})["answer"]


def test_the_chain_is_a_graph_node_whose_history_is_checked(home, docs):
    model = ScriptedModel(answer="It is 21 days [1].")
    builder = StateGraph(MessagesState).add_node("rag", build_rag_chain(llm=model)).add_edge(START, "rag")
    graph, thread = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"messages": [TRIAL]}, thread)
    ingest(write_files(docs, {"otter.md": "# Otter plan\n\nIts trial lasts 9 days.\n"}))
    model.answer = "It is 9 days [1]."
    messages = asyncio.run(graph.ainvoke({"messages": ["Really?"]}, thread))["messages"]
    assert [message.text for message in messages] == [TRIAL, "It is 21 days [1].", "Really?", "It is 9 days [1]."]
    assert TRIAL in model.prompts("answer")[-1] and "21 days" not in model.prompts("answer")[-1]


def test_the_official_mcp_client_searches_asks_and_lists_within_its_scope(access, home):
    arguments = ["-m", "rag_memory.mcp", "--access", str(access), "--user", "bob"]

    async def talk():
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            tools = (await client.list_tools()).tools
            assert {t.name: t.annotations.read_only_hint for t in tools} == dict.fromkeys(
                ("search", "ask", "list_documents"), True
            )
            found = await client.call_tool("search", {"query": PAY})
            answer = await client.call_tool("ask", {"question": TRIAL, "path": "docs/otter.md"})
            listed = await client.call_tool("list_documents", {"limit": 3})
            closed = await client.call_tool("search", {"query": PAY, "path": ["docs/hr"]})
            access.write_text('[paths]\n"docs/hr" = ["typo"]')
            return found, answer, listed, closed, await client.call_tool("search", {"query": PAY})

    found, answer, listed, closed, broken = asyncio.run(asyncio.wait_for(talk(), 180))
    assert found.content[0].text.startswith("[1] docs/") and "73519" not in str(found)
    assert "21 days" in answer.content[0].text and "[1] docs/otter.md" in answer.content[0].text
    assert (listed.structured_content["total"], listed.structured_content["has_more"]) == (4, True)
    assert closed.is_error and "Nothing is indexed" in closed.content[0].text
    assert broken.is_error and "docs/hr" not in str(broken)
    assert not (home / "sessions.db").exists()


def test_a_search_by_itself_passes_over_small_talk_and_nothing_else(home):
    retriever = build_history_aware_retriever()
    assert retriever.invoke("What documents do you have?")
    assert not retriever.invoke("Thanks!")
    call = {"type": "tool_call", "id": "1", "name": "search", "args": {"query": "Thanks!"}}
    assert not build_search_tool().invoke(call).artifact
