"""A pytest plug-in with real servers: `postgres`, `pgbouncer`, `redis`, `mongodb`, `replica_set` and `chroma`.

With TEST_SERVERS=1, each pytest process starts its own, on first use, on a free loopback port in a temporary folder.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

HOST = "127.0.0.1"
PATIENCE_SECONDS = 90


def program(name: str, *other_folders: Path) -> str:
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, other_folders)]))
    return found or pytest.fail(f"TEST_SERVERS=1 needs {name} on PATH.", pytrace=False)


class Server:
    """Keeps its port and its data across `stop` and `start`."""

    url: str
    account: str | None = None
    stop_signal = signal.SIGTERM

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.create_server((HOST, 0)) as probe:
            self.port = probe.getsockname()[1]
        self._databases = itertools.count(1)
        self._process: subprocess.Popen[bytes] | None = None

    def command(self) -> list[str]:
        raise NotImplementedError

    def ping(self) -> None:
        """Raises unless the server is ready."""
        raise NotImplementedError

    def fresh_url(self) -> str:
        """The URL of an empty database."""
        raise NotImplementedError

    def start(self) -> None:
        if self._process:
            return
        output = self.folder / "output.log"
        with output.open("ab") as file:
            self._process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env=os.environ | {"ANONYMIZED_TELEMETRY": "False"},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                user=self.account,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):
                socket.create_connection((HOST, self.port)).close()
                return self.ping()
            time.sleep(0.05)
        self.stop()
        pytest.fail(f"{type(self).__name__} did not start:\n{output.read_text('utf-8', errors='replace')[-2000:]}")

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.send_signal(self.stop_signal)
            process.wait(PATIENCE_SECONDS)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The server keeps its sockets open and answers nothing."""
        assert self._process
        self._process.send_signal(signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self._process.pid)], capture_output=True).stdout.split()
        family = [self._process.pid, *map(int, children)]
        try:
            for pid in family:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in reversed(family):
                os.kill(pid, signal.SIGCONT)


class Postgres(Server):
    # SIGTERM would wait for clients to leave.
    stop_signal = signal.SIGINT

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"postgresql://postgres@{HOST}:{self.port}/postgres"
        self._folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb = [program("initdb", *self._folders), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        if os.geteuid() == 0:
            self.account = "postgres"
            shutil.chown(folder, self.account)
        options = ["--no-locale", "--no-sync"]
        subprocess.run([*initdb, *options], cwd=folder, user=self.account, stdout=subprocess.DEVNULL, check=True)

    def command(self) -> list[str]:
        return [program("postgres", *self._folders), "-D", "data", "-h", HOST, "-p", str(self.port), "-k", "", "-F"]

    def ping(self) -> None:
        self._execute("SELECT 1")

    def fresh_url(self) -> str:
        name = f"test_{next(self._databases)}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def _execute(self, statement: str) -> None:
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)


class PgBouncer(Server):
    """Pools transactions, and hands each to the connection that has been idle longest."""

    stop_signal = signal.SIGQUIT  # SIGTERM would wait for clients to leave

    def __init__(self, folder: Path, postgres: Server) -> None:
        super().__init__(folder)
        self._postgres, self.account = postgres, postgres.account
        self.url = self._pooled(postgres.url)
        (folder / "users.txt").write_text('"postgres" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        if self.account:
            shutil.chown(folder, self.account)

    def command(self) -> list[str]:
        return [program("pgbouncer", Path("/usr/sbin")), "pgbouncer.ini"]

    def ping(self) -> None:
        self._postgres.ping()

    def fresh_url(self) -> str:
        return self._pooled(self._postgres.fresh_url())

    def _pooled(self, url: str) -> str:
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class Redis(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"redis://{HOST}:{self.port}"

    def command(self) -> list[str]:
        storage = ["--appendonly", "yes", "--save", "", "--databases", "4096"]
        return [program("redis-server"), "--bind", HOST, "--port", str(self.port), *storage]

    def ping(self) -> None:
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.dbsize()

    def fresh_url(self) -> str:
        return f"{self.url}/{next(self._databases)}"


class MongoDB(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"mongodb://{HOST}:{self.port}"

    def command(self) -> list[str]:
        storage = ["--dbpath", str(self.folder), "--wiredTigerCacheSizeGB", "0.25"]
        return [program("mongod"), "--bind_ip", HOST, "--port", str(self.port), "--nounixsocket", *storage]

    def ping(self) -> None:
        import pymongo

        with pymongo.MongoClient(self.url, timeoutMS=2000) as client:
            client.admin.command("ping")

    def fresh_url(self) -> str:
        return f"{self.url}/test_{next(self._databases)}"


class ReplicaSet(MongoDB):
    """A primary with no secondaries."""

    def command(self) -> list[str]:
        prompt_stop = ["--setParameter", "shutdownTimeoutMillisForSignaledShutdown=0"]
        return [*super().command(), "--replSet", "tests", *prompt_stop]

    def ping(self) -> None:
        import pymongo

        with pymongo.MongoClient(self.url, directConnection=True, timeoutMS=2000) as client:
            if "setName" not in client.admin.command("hello"):
                members = [{"_id": 0, "host": f"{HOST}:{self.port}"}]
                client.admin.command("replSetInitiate", {"_id": "tests", "members": members})
            assert client.admin.command("hello")["isWritablePrimary"]


class Chroma(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"http://{HOST}:{self.port}"
        (folder / "config.yaml").write_text(
            f"port: {self.port}\nlisten_address: {HOST}\npersist_path: data\nallow_reset: true\n"
        )

    def command(self) -> list[str]:
        return [str(Path(sys.executable).with_name("chroma")), "run", "config.yaml"]

    def ping(self) -> None:
        self._request("GET", "heartbeat")

    def fresh_url(self) -> str:
        """Empties the whole server, since a Chroma URL names no database."""
        self._request("POST", "reset")
        return self.url

    def _request(self, method: str, path: str) -> None:
        import httpx

        httpx.request(method, f"{self.url}/api/v2/{path}", trust_env=False, timeout=30).raise_for_status()


def serve(kind: type[Server], *needs: Server) -> Iterator[Server]:
    if os.environ.get("TEST_SERVERS") != "1":
        pytest.skip(f"needs a {kind.__name__} server: set TEST_SERVERS=1")
    # The postgres account cannot enter pytest's own temporary folder.
    with tempfile.TemporaryDirectory(prefix="rag-memory-") as folder:
        server = kind(Path(folder), *needs)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres() -> Iterator[Server]:
    yield from serve(Postgres)


@pytest.fixture(scope="session")
def pgbouncer(postgres: Server) -> Iterator[Server]:
    yield from serve(PgBouncer, postgres)


@pytest.fixture(scope="session")
def redis() -> Iterator[Server]:
    yield from serve(Redis)


@pytest.fixture(scope="session")
def mongodb() -> Iterator[Server]:
    yield from serve(MongoDB)


@pytest.fixture(scope="session")
def replica_set() -> Iterator[Server]:
    yield from serve(ReplicaSet)


@pytest.fixture(scope="session")
def chroma() -> Iterator[Server]:
    yield from serve(Chroma)
