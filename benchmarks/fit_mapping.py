"""Fits the matrix that maps the multilingual model's vectors into the English model's space, on English text alone."""

import random

import numpy as np

from benchmarks.sets import ENGLISH, EvalSet, parser
from rag_memory.models.embedder import CHUNK_TOKENS
from rag_memory.models.local_embeddings import LocalEmbedder
from rag_memory.models.multilingual import MATRIX
from rag_memory.settings import Settings
from rag_memory.text.sentences import split_sentences

SENTENCES_A_SET = 2500
RIDGE = 0.3


def sample(evaluation: EvalSet) -> list[str]:
    sentences = {s.strip() for d in evaluation.documents for s in split_sentences(d["text"]) if 30 < len(s) < 300}
    questions = [task.get("rewrite") or task["question"] for task in evaluation.tasks]
    return random.Random(0).sample(sorted(sentences), SENTENCES_A_SET) + questions


def both_vectors(texts: list[str]) -> list[np.ndarray]:
    names = (Settings.model_fields[setting].default for setting in ("multilingual_embeddings", "embeddings"))
    by_text = (LocalEmbedder(name, CHUNK_TOKENS).vectors(texts) for name in names)
    return [np.stack([vectors[text] for text in texts]) for vectors in by_text]


def fit(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.solve(source.T @ source + RIDGE * np.eye(source.shape[1]), source.T @ target)


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    texts = [text for name in (*ENGLISH, "selqa") for text in sample(EvalSet(name, args.data, args.work))]
    np.save(MATRIX, fit(*both_vectors(texts)).astype(np.float16))
