"""Stores as commit fb92ac5 left them. `write_fixture.py` made them, and shows what was said."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest


@pytest.fixture
def released(tmp_path):
    """The working folder, with `docs`, the default home, and a dump of each server."""
    with ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture
def expected(released):
    """What that commit read back from each store."""
    return json.loads((released / "expected.json").read_bytes())


@pytest.fixture
def load(request, released):
    """Fills a server's database, and returns its URL. SQLite needs none."""

    def fill(store):
        if store == "sqlite":
            return None
        url = request.getfixturevalue(store).fresh_url()
        loader = {"postgres": _load_postgres, "redis": _load_redis, "mongodb": _load_mongodb}[store]
        loader(url, next(released.glob(f"{store}.*")).read_text("utf-8"))
        return url

    return fill


def _load_postgres(url, dump):
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute(dump)


def _load_redis(url, dump):
    from redis import Redis

    with Redis.from_url(url) as client:
        for name, *arguments in json.loads(dump):
            client.execute_command(bytes.fromhex(name).decode(), *map(bytes.fromhex, arguments))


def _load_mongodb(url, dump):
    from bson import json_util
    from pymongo import MongoClient

    with MongoClient(url) as client:
        database = client.get_default_database()
        for name, collection in json_util.loads(dump).items():
            database[name].insert_many(collection["documents"])
            database.command("createIndexes", name, indexes=collection["indexes"])
