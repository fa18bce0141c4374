"""Every setting, under one name in three spellings: `home=`, `--home` and `RAG_MEMORY_HOME`."""

import json
import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from rag_memory.errors import SettingsError

PREFIX = "RAG_MEMORY_"
DEFAULT_EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"


class Settings(BaseSettings):
    """Arguments win over the environment, and the environment over `.env` in the working folder."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    home: Path = Field(Path(".rag_memory"), description="The folder that holds all that is stored.")
    collection: str = Field(
        "default",
        pattern=r"^[a-z0-9]([a-z0-9_-]{0,38}[a-z0-9])?$",
        description="The set of documents to use: up to 40 lower-case letters, digits, - and _.",
    )

    llm: str | None = Field(
        None,
        description="The chat model: a name, provider:model, or none to quote. Unset: OpenAI if OPENAI_API_KEY is set.",
    )
    base_url: str | None = Field(None, description="The address of an OpenAI-compatible chat server.")
    api_key: SecretStr | None = Field(None, description="The chat model's key.")
    timeout: float = Field(60, gt=0, description="Seconds that a model service may stay silent.")
    retries: int = Field(2, ge=0, le=10, description="Further tries after a failed model request.")
    context_tokens: int | None = Field(
        None, ge=512, description="The model's context size. Unset: what its server or LangChain tells, or 4096."
    )
    reply_tokens: int | None = Field(
        None, ge=16, description="The reply's token limit, reasoning included. Unset: fitted to the model."
    )
    extra_body: dict[str, Any] | None = Field(None, description="More fields for each chat request, as JSON.")
    system_prompt: str | None = Field(None, description="The assistant's persona, as plain text.")

    embeddings: str = Field(
        DEFAULT_EMBEDDINGS, description="A model on Hugging Face or in a folder, or provider:model."
    )
    multilingual_embeddings: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="Embeds what the default embedder cannot read: this model, a folder with a copy of it, or none.",
    )
    embeddings_base_url: str | None = Field(None, description="The address of an OpenAI-compatible embedding server.")
    embeddings_api_key: SecretStr | None = Field(None, description="The embedding service's key.")
    embeddings_query_prefix: str | None = Field(None, description="Text put before each query to an embedding service.")
    embeddings_document_prefix: str | None = Field(
        None, description="Text put before each chunk or message sent to it."
    )
    embeddings_batch: int = Field(64, ge=1, le=2048, description="The most texts in one embedding request.")
    embeddings_concurrency: int = Field(4, ge=1, le=64, description="Embedding requests in flight at once.")

    retrieval: bool = Field(True, description="Search the documents. Off, the chain is a plain conversation.")
    k: int = Field(4, ge=1, le=200, description="Passages given to the answer step.")
    path: tuple[str, ...] | str | None = Field(None, description="Search only this file or folder, or these.")
    filter: dict[str, Any] | None = Field(None, description="Search only files whose metadata matches, as JSON.")
    access: Path | None = Field(None, description="A TOML file that says which groups may read which paths.")
    reranker: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2", description="A cross-encoder on Hugging Face or in a folder, or none."
    )
    multilingual_reranker: str = Field(
        "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
        description="The cross-encoder for text that an English reranker cannot read, or none.",
    )
    rewrite: Literal["auto", "always", "never"] = Field("auto", description="When the model rewrites a follow-up.")
    rewrite_timeout: float = Field(5, gt=0, description="Seconds to wait for a rewrite before going on without it.")

    memory: str = Field(
        "window+recall",
        description="none, buffer, window, tokens, summary, summary-buffer, entity, graph, recall, or a+b.",
    )
    window: int = Field(5, ge=0, description="Recent turns that the window shows and that follow-ups draw on.")
    memory_tokens: int = Field(1500, ge=50, description="The token limit of memory, except a lone window or a buffer.")
    summary_every: int = Field(5, ge=1, description="Turns between extensions of a summary.")
    remember: Literal["all", "cited", "none"] = Field("all", description="Which earlier answers memory may show.")

    sessions_url: SecretStr | None = Field(
        None, description="Where sessions live: a postgresql, redis, mongodb or sqlite URL. Unset: SQLite in home."
    )
    catalog_url: SecretStr | None = Field(None, description="A postgresql URL for the catalog. Unset: SQLite in home.")
    chroma_url: str | None = Field(None, description="The address of a Chroma server. Unset: embedded, in home.")
    chroma_token: SecretStr | None = Field(None, description="The Chroma server's token.")
    store_timeout: float = Field(10, gt=0, description="Seconds that a database server may stay silent.")

    server_keys: SecretStr | None = Field(None, description="Who may call the HTTP server: user:key,user:key.")
    server_origins: str | None = Field(
        None, description="Other sites whose pages may call the HTTP server: https://a.example,https://b.example."
    )
    server_collections: str | None = Field(None, description="Other collections that callers with a key may name: a,b.")

    def __hash__(self) -> int:
        return hash((self.home, self.collection))  # some settings are dicts, which have no hash

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path or ()

    @field_validator("path", mode="before")
    @classmethod
    def _as_text(cls, path: Any) -> Any:
        if isinstance(path, list | tuple):
            return [cls._as_text(each) for each in path]
        return os.fspath(path) if isinstance(path, os.PathLike) else path

    @field_validator("filter", "extra_body", mode="before")
    @classmethod
    def _from_json(cls, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value

    @field_validator("access")
    @classmethod
    def _anchored(cls, file: Path | None) -> Path | None:
        return file and file.expanduser().absolute()  # not resolved: a deployment may repoint a link

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        # Chroma opens one index for each spelling of a path, and a service may change its working folder.
        return home.expanduser().resolve()


def environment() -> dict[str, str]:
    """Variables from `.env` and the process, for the names that providers define, such as OPENAI_API_KEY."""
    try:
        found = dotenv_values(".env", encoding="utf-8-sig") | dict(os.environ)
    except UnicodeDecodeError:
        raise SettingsError(f"{Path('.env').resolve()} is not UTF-8. Save it as UTF-8.") from None
    return {name: value for name, value in found.items() if value}


def export_variables(*prefixes: str) -> None:
    """Copy the variables with these prefixes from `.env` to the process, for a library that looks only there."""
    os.environ.update({name: value for name, value in environment().items() if name.startswith(prefixes)})


def load_settings(**given: Any) -> Settings:
    """Settings from arguments and the environment. An argument of None counts as left out."""
    _refuse_unknown(given, Settings.model_fields)
    _refuse_unknown(
        (name for name in environment() if name.startswith(PREFIX)),
        [PREFIX + name.upper() for name in Settings.model_fields],
    )
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        meaning = Settings.model_fields[name].description
        raise SettingsError(f"The setting {name} is invalid: {problem['msg']}. {meaning}") from None


def _refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    for name in sorted(set(names) - set(known)):
        close = get_close_matches(name, known, n=1, cutoff=0.75)
        cure = f"Did you mean {close[0]}?" if close else "docs/settings.md lists the settings."
        raise SettingsError(f"Unknown setting {name}. {cure}")


def reference() -> str:
    """The table in docs/settings.md."""
    rows = (
        f"| `{name}` | {'' if field.default is None else f'`{field.default}`'} | {field.description} |"
        for name, field in Settings.model_fields.items()
    )
    return "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])
