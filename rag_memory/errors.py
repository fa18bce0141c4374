"""Failures that a user can act on. Each message is one line: what happened, and what to do next."""


class RagMemoryError(Exception):
    """The base of every error that this package raises on purpose."""

    exit_status = 1


class SettingsError(RagMemoryError, ValueError):
    """A setting is unknown, invalid, or does not fit what is stored."""

    exit_status = 2


class AccessError(SettingsError):
    """The access file cannot be used, so nothing is served."""


class InputError(RagMemoryError, ValueError):
    """A question, id or file given to a call cannot be used."""

    exit_status = 2


class PathSettingError(InputError):
    """Nothing is indexed under the `path` setting. A server's callers did not choose that, and are not told it."""


class NoIndexError(RagMemoryError):
    """Nothing has been ingested yet."""


class ModelError(RagMemoryError):
    """A chat model, embedding service or model download failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class StoreError(RagMemoryError):
    """A database or the disk failed."""


def missing_extra(extra: str) -> SettingsError:
    cure = f'Run pip install ".[{extra}]" in a checkout, or pip install "rag-memory[{extra}] @ URL"'
    return SettingsError(f"This needs the {extra} extra. {cure} with the URL that you installed from.")
