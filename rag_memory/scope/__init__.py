"""What a caller may see and has asked to see. A turn resolves it once, for search, memory and stored sources alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag_memory.errors import InputError, PathSettingError, RagMemoryError
from rag_memory.index.catalog import Cursor, File, open_catalog
from rag_memory.index.chunk import digest
from rag_memory.index.contents import Contents, Mask, Selection, contents_of
from rag_memory.index.sources import meanings, not_indexed
from rag_memory.scope.access import Permissions, load_rules
from rag_memory.scope.filters import read_filter
from rag_memory.scope.wish import Wish
from rag_memory.settings import Settings

__all__ = ["Scope", "Wish", "resolve_scope"]


@dataclass(frozen=True)
class Scope:
    collection: str = "default"
    permissions: Permissions | None = None
    """None if the caller may read everything."""
    selection: Selection | None = None
    """What is searched: that which is both permitted and asked for. None if that is everything."""
    head: Cursor | None = None
    """The state of the catalog, if there is one, before the turn searched it."""
    key: str = ""
    """Differs between scopes that select by different rules."""

    def files(self, settings: Settings) -> list[File]:
        """Those that are searched, by source."""
        if self.selection:
            return sorted(self.selection.contents.files_in(self.selection.mask))
        return sorted(contents_of(open_catalog(settings, self.collection)).files) if self.head else []


def resolve_scope(settings: Settings, user: str | None, wish: Wish | None = None, *, confined: bool = False) -> Scope:
    """A wish's paths replace those of the settings, unless the caller is `confined` or there is an access file."""
    wish = wish or Wish()
    wish.check(settings)
    catalog = open_catalog(settings, wish.collection or settings.collection)
    own_paths = settings.paths if confined or settings.access or not wish.paths else ()
    path_lists = own_paths, wish.paths
    filters = [given for given in (settings.filter, wish.filter) if given]
    matchers = [read_filter(given) for given in filters]
    if not catalog.exists():
        if settings.access or any(path_lists) or filters or wish.collection:
            raise catalog.missing()
        return Scope(catalog.collection)

    head = catalog.head()
    if not (settings.access or any(path_lists) or filters):
        return Scope(catalog.collection, head=head)
    contents = contents_of(catalog)
    permissions = load_rules(settings.access, contents).permissions(user, wish.groups) if settings.access else None
    permissions = permissions if permissions and permissions.denied else None
    mask = permissions.mask(contents) if permissions else np.ones(len(contents.ids), bool)
    if own_paths:
        mask = mask & _beneath(own_paths, np.ones_like(mask), contents, PathSettingError)
    if wish.paths:
        mask = _beneath(wish.paths, mask, contents, InputError)
    for matches in matchers:
        mask = mask & matches(contents)
    selection = None if mask.all() else Selection(contents, mask)
    key = digest(repr((permissions and permissions.key, path_lists, filters)).encode(errors="replace"))[:8]
    return Scope(catalog.collection, permissions, selection, head, key if selection else "")


def _beneath(paths: Sequence[str], among: Mask, contents: Contents, error: type[RagMemoryError]) -> Mask:
    """A path that is closed to the caller gives the same error as one that does not exist."""
    chosen = np.zeros_like(among)
    for path in paths:
        readings = (contents.beneath(sources) & among for sources in meanings(path, contents.catalog.settings.home))
        if (mask := next(filter(np.any, readings), None)) is None:
            raise error(str(not_indexed(path)))
        chosen |= mask
    return chosen
