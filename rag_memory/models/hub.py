"""Finds a local model's files, downloading them once."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from rag_memory.errors import ModelError
from rag_memory.threads import shared

_NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
_OPTIONAL = ("sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling/config.json")


@shared
def model_folder(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name)
    for needed in _NEEDED:
        if not (folder / needed).exists():
            raise ModelError(f"The model {name} has no {needed}. Choose a BERT model with safetensors weights.")
    return folder


def read_config(folder: Path, name: str) -> dict[str, Any]:
    file = folder / name
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    # The weights come last, so that their presence shows a download to be complete.
    steps = ([*_OPTIONAL, *_NEEDED[:-1]], [_NEEDED[-1]])
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=[*_OPTIONAL, *_NEEDED], local_files_only=True))
        if all((folder / needed).exists() for needed in _NEEDED):
            return folder
    try:
        return [Path(snapshot_download(name, allow_patterns=patterns)) for patterns in steps][-1]
    except Exception as error:
        raise ModelError(
            f"Could not download the model {name} ({type(error).__name__}). "
            "Check its name and the network, set HF_ENDPOINT to a mirror, or name a local folder."
        ) from error
