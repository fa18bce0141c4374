import random

import pytest
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda

from rag_memory import build_rag_chain
from rag_memory.errors import InputError
from rag_memory.models.tokens import estimate_tokens
from rag_memory.prompts import CITING_RULE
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


def prompt_for(passages, **options):
    model = ScriptedModel()
    build_rag_chain(llm=model, retriever=RunnableLambda(lambda _: passages), memory="none", **options).invoke("Leave?")
    return model.prompts("answer")[0]


def test_the_model_can_tell_files_apart_and_sees_no_folder_above_them():
    prompt = prompt_for(
        [
            Document("Ten days.", metadata={"source": "/home/ann/hr/2023/leave.md", "date": "2023-01-09"}),
            Document("Fifteen days.", metadata={"source": "/home/ann/hr/2025/leave.md", "ocr": True}),
            Document("Ask first.", metadata={"source": "docs/hr/rules.md"}),
        ]
    )
    assert "[1] 2023/leave.md, dated 2023-01-09\n" in prompt and "[2] 2025/leave.md, read by OCR\n" in prompt
    assert "[3] docs/hr/rules.md\n" in prompt and "ann" not in prompt.partition("<passages>\n")[2]


def test_a_documents_own_footnote_does_not_look_like_a_passages_number():
    prompt = prompt_for([Document("Leave is ten days [2]."), Document("It was eight.")])
    assert "ten days [2]" not in prompt and "ten days \\[2" in prompt


@pytest.mark.parametrize(("template", "times"), [("{context}\n{input}", 1), ("Mark it so: [1]\n{context}\n{input}", 0)])
def test_a_custom_prompt_gets_the_citing_rule_if_it_has_none(template, times):
    prompt = prompt_for([Document("Ten days.")], answer_prompt=PromptTemplate.from_template(template))
    assert prompt.count(CITING_RULE) == times
