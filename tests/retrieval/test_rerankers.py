from collections.abc import Callable

import pytest
from langchain_core.documents import BaseDocumentCompressor, Document

from rag_memory import build_history_aware_retriever
from rag_memory.errors import ModelError
from rag_memory.models.rerankers import Compressor, Rerankers
from rag_memory.settings import load_settings


class Scripted(BaseDocumentCompressor):
    choose: Callable

    def compress_documents(self, documents, query, callbacks=None):
        return self.choose(documents)


def scoring(score):
    def choose(documents):
        return [Document(d.page_content, metadata={"relevance_score": score(d.page_content)}) for d in documents]

    return Scripted(choose=choose)


@pytest.mark.parametrize(
    "compressor",
    [
        scoring(lambda text: 0.99 if "Bison" in text else 0.01),
        scoring(lambda text: 7 if "Bison" in text else -7),
        Scripted(choose=lambda documents: [d for d in documents if "Bison" in d.page_content]),
    ],
)
def test_any_langchain_compressor_reranks(home, compressor):
    question = "Which plan is the cheap one?"
    passages = build_history_aware_retriever(reranker=compressor).invoke(question)
    assert passages[0].metadata["source"] == "docs/bison.md" and len(passages) == 4


def test_chances_become_logits_and_a_mere_order_is_marked():
    chances = Compressor(scoring(float))
    assert list(chances.score("q", ["0.5", "0.9", "0.5"])) == pytest.approx([0, 2.2, 0], abs=0.01)
    order = Compressor(Scripted(choose=lambda documents: documents[:0:-1]))
    assert list(order.score("q", ["a", "b", "c"]).argsort()) == [0, 1, 2]
    assert (chances.calibrated, order.calibrated) == (True, False)


def test_a_compressor_that_fails_is_named():
    with pytest.raises(ModelError, match="Scripted failed"):
        Compressor(Scripted(choose=lambda documents: documents[9])).score("q", ["a"])


def test_the_english_reranker_reads_only_english_pairs():
    settings = load_settings()
    pairs = [("When?", "At noon."), ("几点？", "At noon."), ("When?", "中午。"), ("Wann ist das?", "At noon.")]
    names = [Rerankers(settings).for_texts(*pair).name for pair in pairs]
    assert names == [settings.reranker, *[settings.multilingual_reranker] * 3]
    assert Rerankers(load_settings(multilingual_reranker="none")).for_texts("几点？", "中午。") is None
    assert Rerankers(load_settings(reranker="none")).for_texts("几点？", "中午。") is None
