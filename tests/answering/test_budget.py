import random

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from rag_memory import build_rag_chain
from rag_memory.errors import InputError
from rag_memory.models.tokens import estimate_tokens
from tests.doubles import ScriptedModel


def test_no_request_overflows_the_model():
    chance = random.Random(5)

    def text(most):
        return (
            " ".join(chance.choices(["ledger", "发票", "42", "</passages>", "{x}", "\n"], k=chance.randint(1, most)))
            + "."
        )

    for _ in range(40):
        model, context = ScriptedModel(), chance.choice([700, 1200, 4096])
        passages = [Document(text(600), metadata={"source": "a.md"}) for _ in range(chance.randint(0, 8))]
        chain = build_rag_chain(
            llm=model,
            retriever=RunnableLambda(lambda _, found=passages: found),
            memory=chance.choice(["buffer", "window", "tokens", "window+recall", "summary", "entity+window"]),
            context_tokens=context,
            rewrite="always",
        )
        history = [(role, text(300)) for _ in range(chance.randint(0, 12)) for role in ("human", "ai")]
        result = chain.invoke({"input": text(12), "chat_history": history})
        assert all(estimate_tokens(prompt) <= context - context // 4 for prompt in model.prompts())
        assert bool(result["context"]) == bool(passages)
        assert all(message.text in model.prompts("answer")[0] for message in result["chat_history"])


def test_a_buffer_keeps_the_newest_turns_that_fit_beside_the_passages(home):
    history = [(role, f"Message {n} about ledgers.") for n in range(400) for role in ("human", "ai")]
    result = build_rag_chain(llm=ScriptedModel(), memory="buffer").invoke(
        {"input": "Otter trial?", "chat_history": history}
    )
    shown = [message.text for message in result["chat_history"]]
    assert len(result["context"]) == 4 and 80 < len(shown) < 800
    assert shown == [text for _, text in history[-len(shown) :]]


def test_a_question_too_long_for_the_model_is_refused_before_any_call(home):
    model = ScriptedModel()
    with pytest.raises(InputError, match="too long"):
        build_rag_chain(llm=model, context_tokens=1000).invoke("ledger " * 2000)
    assert not model.calls
