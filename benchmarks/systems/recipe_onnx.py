"""The recipe's ingest with no torch: the same model as stock fp32 ONNX, in batches of 32."""

from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from langchain_core.embeddings import Embeddings
from tokenizers import Tokenizer

from benchmarks.systems import recipe

MODEL = "Xenova/all-MiniLM-L6-v2"


class OnnxEmbeddings(Embeddings):
    def __init__(self) -> None:
        self._session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self._tokenizer.enable_truncation(256)
        self._tokenizer.enable_padding()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = []
        for at in range(0, len(texts), 32):
            encoded = self._tokenizer.encode_batch(texts[at : at + 32])
            ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
            states = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            pooled = (states * mask[..., None]).sum(1)
            vectors += (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).tolist()
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def index(folder: Path, store: Path) -> int:
    return recipe.index(folder, store, OnnxEmbeddings())
