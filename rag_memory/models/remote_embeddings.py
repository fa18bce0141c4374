"""Embedding through LangChain, with concurrent requests that keep to a service's limits."""

from __future__ import annotations

import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from rag_memory.errors import ModelError, SettingsError
from rag_memory.models.embedder import Embedder, unit
from rag_memory.models.services import explained, openai_endpoint, provider_options, setting_up
from rag_memory.models.tokens import estimate_tokens, shorten
from rag_memory.settings import DEFAULT_EMBEDDINGS, Settings
from rag_memory.threads import in_background

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from rag_memory.models.encoder import Floats

SERVICE = "embedding service"
RATE_LIMIT_PAUSES = (1, 4, 16, 45)
"""Seconds to wait once the client's own retries are spent. Together they outlast a limit that counts by the minute."""


class RemoteEmbedder(Embedder):
    def __init__(self, settings: Settings, given: Embeddings | None) -> None:
        super().__init__()
        self._settings, self._given = settings, given
        self._batch = settings.embeddings_batch
        self._resume_at = 0.0
        if given is not None:
            model = getattr(given, "model", None) or getattr(given, "model_name", None)
            self._model = type(given).__name__ + (f":{model}" if isinstance(model, str) else "")
        elif settings.embeddings_base_url:
            if settings.embeddings == DEFAULT_EMBEDDINGS and "embeddings" not in settings.model_fields_set:
                raise SettingsError("embeddings_base_url is set, but no model. Name it with the embeddings setting.")
            self._model = "openai:" + settings.embeddings.removeprefix("openai:")
        else:
            self._model = settings.embeddings
        prefixes = settings.embeddings_query_prefix or "", settings.embeddings_document_prefix or ""
        self._query_prefix, self._document_prefix = prefixes
        # Vectors are stored under the name, so other prefixes must give another name.
        self.name = self._model + (f" (prefixes {zlib.crc32(ascii(prefixes).encode()):08x})" if any(prefixes) else "")

    def documents(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], Floats]]:
        waiting, failure = deque(texts), None
        flying: dict[Future[Floats], list[str]] = {}
        while flying or (waiting and not failure):
            while waiting and not failure and len(flying) < self._settings.embeddings_concurrency:
                batch = [waiting.popleft() for _ in range(min(self._batch, len(waiting)))]
                # A pool would make Ctrl-C wait for stalled requests.
                flying[in_background(partial(self._request, batch))] = batch
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                batch = flying.pop(future)
                try:
                    vectors = future.result()
                except ModelError as error:
                    if error.status in (400, 413, 422) and len(batch) > 1:  # how services refuse a large batch
                        self._batch = min(self._batch, len(batch) // 2)
                        waiting.extendleft(reversed(batch))
                    else:
                        failure = error  # the requests in flight are paid for, so they are still collected
                else:
                    yield batch, vectors
        if failure:
            raise failure

    def queries(self, texts: Sequence[str]) -> list[Floats]:
        with ThreadPoolExecutor(self._settings.embeddings_concurrency) as pool:
            return list(pool.map(self.query, texts))

    def _query(self, text: str) -> Floats:
        with explained(SERVICE):
            vector: Floats = unit([self._client.embed_query(self._query_prefix + self._fitted(text))])[0]
        return vector

    def _request(self, batch: list[str]) -> Floats:
        for pause in RATE_LIMIT_PAUSES:
            time.sleep(max(0, self._resume_at - time.monotonic()))
            try:
                return self._send(batch)
            except ModelError as error:
                if error.status != 429:
                    raise
            self._resume_at = max(self._resume_at, time.monotonic() + pause)  # holds back the other requests too
        time.sleep(max(0, self._resume_at - time.monotonic()))
        return self._send(batch)

    def _send(self, batch: list[str]) -> Floats:
        with explained(SERVICE):
            vectors = unit(self._client.embed_documents([self._document_prefix + self._fitted(text) for text in batch]))
        if len(vectors) != len(batch):
            raise ModelError(
                f"The {SERVICE} gave {len(vectors)} vectors for {len(batch)} texts. Lower embeddings_batch."
            )
        return vectors

    def _fitted(self, text: str) -> str:
        """Services refuse an empty text and a long one, and a remembered message can be either."""
        return shorten(text, self.tokens, estimate_tokens) or "…"

    @cached_property
    def _client(self) -> Embeddings:
        if self._given is not None:
            return self._given
        settings = self._settings
        provider, _, model = self._model.partition(":")
        if provider == "openai":
            return _openai(model, settings)
        from langchain.embeddings import init_embeddings

        options = {"client_kwargs": {"timeout": settings.timeout}} if provider == "ollama" else {}
        key = provider_options(provider, settings.embeddings_api_key)
        with setting_up(provider, model):
            return init_embeddings(self._model, provider=None, **options, **key)


def _openai(model: str, settings: Settings) -> Embeddings:
    from langchain_openai import OpenAIEmbeddings

    class InOrder(OpenAIEmbeddings):
        """The base class sends token ids, which only OpenAI reads, and takes vectors in the order that they come."""

        def embed_documents(self, texts: list[str], chunk_size: int | None = None, **_: Any) -> list[list[float]]:
            found = self.client.create(model=self.model, input=texts).data
            return [item.embedding for item in sorted(found, key=lambda item: item.index or 0)]  # Gemini omits a 0

    base_url, key = openai_endpoint(settings.embeddings_base_url, settings.embeddings_api_key)
    return InOrder(
        model=model, base_url=base_url, api_key=SecretStr(key), timeout=settings.timeout, max_retries=settings.retries
    )
