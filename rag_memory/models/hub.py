"""Finds a local model's files, downloading them once."""

import json
import logging
import os
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

from rag_memory.errors import ModelError
from rag_memory.settings import export_variables
from rag_memory.threads import in_background, shared

SAFETENSORS = "model.safetensors"
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
SENTENCEPIECE = "sentencepiece.bpe.model"
_SMALL_FILES = (
    *("config.json", "tokenizer.json", SENTENCEPIECE),
    *("sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling/config.json"),
)
_ENGLISH_VOCABULARIES = (30522, 28996, 30527, 50265, 50368)
"""The sizes of those that English models inherit: BERT's two, MPNet's, RoBERTa's and ModernBERT's."""

PATIENCE_SECONDS = 20
"""How long questions wait for a model that they can do without. Its download goes on."""

RETRY_SECONDS = 600
_log = logging.getLogger("rag_memory")


@cache
def model_folder(name: str) -> Path:
    folder = _on_disk(name) or _download(name)
    if not _is_complete(folder):
        raise ModelError(
            f"The model {name} cannot run here. It needs config.json, tokenizer.json, and either {ONNX_FILES[0]} or, "
            f"for BERT and XLM-RoBERTa, {SAFETENSORS}."
        )
    return folder


def read_config(folder: Path, name: str = "config.json") -> dict[str, Any]:
    file = folder / name
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def weights_file(folder: Path) -> Path | None:
    return next((folder / name for name in _usable_weights(folder) if (folder / name).exists()), None)


@cache
def is_english_only(name: str) -> bool:
    return read_config(model_folder(name)).get("vocab_size") in _ENGLISH_VOCABULARIES


class OptionalModel:
    """A model for languages other than English. While it cannot be had, keywords serve."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._ready = False
        self._download: Future[None] | None = None
        self._started = -inf

    def is_on_disk(self) -> bool:
        if not self._ready and self._name != "none" and _on_disk(self._name):
            self._ready = True
        return self._ready

    def fetch(self, patience: float | None = PATIENCE_SECONDS) -> bool:
        """Whether it is there, at most `patience` seconds after its download began."""
        if self.is_on_disk() or self._name == "none":
            return self._ready
        if self._download is None or (self._download.done() and monotonic() - self._started > RETRY_SECONDS):
            self._started, self._download = monotonic(), in_background(self._try)
        wait([self._download], None if patience is None else max(0, self._started + patience - monotonic()))
        return self._ready

    def _try(self) -> None:
        try:
            model_folder(self._name)
            self._ready = True
        except ModelError as error:
            _log.warning("%s Until then, languages other than English are matched less well.", error)


optional_model = shared(OptionalModel)


def _usable_weights(folder: Path) -> tuple[str, ...]:
    """The faster kind first."""
    config = read_config(folder)
    is_bert = config.get("model_type") in ("bert", "xlm-roberta") and config.get("hidden_act", "gelu").startswith(
        "gelu"
    )
    is_plain = config.get("position_embedding_type", "absolute") == "absolute"
    return (SAFETENSORS, *ONNX_FILES) if is_bert and is_plain else ONNX_FILES


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").exists() and (folder / "tokenizer.json").exists() and bool(weights_file(folder))


def _on_disk(name: str) -> Path | None:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    export_variables("HF_")
    from huggingface_hub import try_to_load_from_cache

    with suppress(OSError, ValueError):
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
    return None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(*files: str) -> Path:
        # The library reads the variable on import, which the host program may have done before `.env` was read.
        return Path(snapshot_download(name, allow_patterns=list(files), endpoint=os.environ.get("HF_ENDPOINT")))

    try:
        folder = fetch(*_SMALL_FILES)
        for weights in _usable_weights(folder):
            if not weights_file(folder):
                # The main file comes last, so that its presence shows a download to be complete.
                for file in (f"{weights}?data", weights) if weights in ONNX_FILES else (weights,):
                    folder = fetch(file)
        return folder
    except Exception as error:
        raise ModelError(
            f"Could not download the model {name} ({type(error).__name__}). "
            "Check its name and the network, set HF_ENDPOINT to a mirror, or name a local folder."
        ) from error
