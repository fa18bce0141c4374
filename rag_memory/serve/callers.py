"""Who may call, and as which user."""

import re
from collections.abc import Mapping
from hashlib import sha256
from ipaddress import ip_address

from rag_memory.errors import SettingsError
from rag_memory.serve.failures import Failure
from rag_memory.sessions import LOCAL_USER, check_id
from rag_memory.settings import Settings

_ENTRY = re.compile(r"\s*+([^:]++):\s*+([!-~]++)\s*+")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]{0,30}://[^/*\s]+")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::\d+)?")


class Callers:
    """With keys, the key names the user. Without, the one user is whoever sits at this machine."""

    def __init__(self, settings: Settings) -> None:
        self._users: dict[bytes, str] = {}
        for entry in settings.server_keys.get_secret_value().split(",") if settings.server_keys else ():
            found = _ENTRY.fullmatch(entry)
            if not found or _digest(found[2]) in self._users:
                raise SettingsError("Write server_keys as user:key,user:key, with ASCII keys that all differ.")
            self._users[_digest(found[2])] = check_id("A user in server_keys", found[1].strip())
        self.origins = [each.strip().rstrip("/").lower() for each in (settings.server_origins or "").split(",") if each]
        if not all(map(_ORIGIN.fullmatch, self.origins)):
            raise SettingsError("Write server_origins as https://a.example,http://localhost:3000, with no paths or *.")

    @property
    def needs_key(self) -> bool:
        return bool(self._users)

    def check_origin(self, peer: str, headers: Mapping[str, str]) -> None:
        """A browser on this machine also carries other sites' requests, which only Host and Origin give away."""
        if self.needs_key:
            return
        host = headers.get("host", "").lower()
        name = _HOST.fullmatch(host)
        known_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}", *self.origins)
        if not (is_loopback(peer) and name and is_loopback(name[1] or name[2]) and known_origin):
            raise Failure(403, "not_local", "Without server_keys, only this machine is served, as localhost.")

    def user(self, authorization: str) -> str:
        if not self.needs_key:
            return LOCAL_USER
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() == "bearer" and (user := self._users.get(_digest(key.strip()))):
            return user
        raise Failure(401, "invalid_api_key", "The key is missing or wrong. Send it as `Authorization: Bearer KEY`.")


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _digest(key: str) -> bytes:
    """Looking up a hash takes a time that says nothing about the key."""
    return sha256(key.encode()).digest()
