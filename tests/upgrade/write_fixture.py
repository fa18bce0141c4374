"""Has a released version fill every kind of store, and keeps the result for the upgrade tests.

    cd CHECKOUT_OF_THE_RELEASE
    PYTHONPATH=. python PATH/TO/write_fixture.py PATH/TO/format1.zip

`format1.zip` is from commit fb92ac5. This runs on that commit's code, and needs the servers that `.ci/run` installs.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_LZMA, ZipFile

import chromadb
from bson import json_util
from pymongo import MongoClient
from redis import Redis

from ingest import ingest
from rag_memory import build_rag_chain
from rag_memory.index.catalog import Catalog
from rag_memory.memory import wait_for_upkeep
from rag_memory.sessions import open_log, record
from rag_memory.settings import load_settings
from tests import servers
from tests.doubles import ScriptedModel, session, write_files

DOCUMENTS = {
    "otter.md": "# Otter plan\n\nThe Otter plan's trial lasts 21 days.\n\n# Colours\n\nThe logo is red.\n",
    "bison.md": "# Bison plan\n\nThe Bison plan costs 80 euros a month.\n",
    "年假.md": "# 年假\n\n员工每年有十八天带薪年假。\n",
    "empty.md": "",
    "pruned.md": "The vault phrase is quincewhistle.\n",
    **{f"parts/{n}.md": f"Part {n} weighs {n} grams.\n" for n in range(8)},
}
TURNS = [
    ("ada", "work", "Mira works at Fennel.", "Noted."),
    ("ada", "work", "How long is the Otter plan's trial?", "It lasts 21 days [1]."),
    ("ada", "gone", "Delete this session.", "Noted."),
    ("ada", "bison", "What does the Bison plan cost?", "It costs 80 euros a month [1]."),
    ("ada", "pets", "My tortoise is called Basalt.", "Noted."),
    ("李", "假期", "员工每年有几天年假？", "十八天 [1]。"),
]
KINDS = ["running:summary:1:all", "facts:1", "recall:1:sentence-transformers/all-MiniLM-L6-v2:384"]


def converse(url):
    """Returns the turns and notes as the release reads them back."""
    for user, name, question, answer in TURNS:
        facts = "Mira | works at | Fennel | Mira works at Fennel" if "Mira" in question else "NONE"
        model = ScriptedModel(answer=answer, summary=f"Summary of {name}: {answer}", facts=facts)
        chain = build_rag_chain(llm=model, memory="summary+entity+recall", summary_every=1, sessions_url=url)
        chain.invoke(question, session(name, user))
        assert wait_for_upkeep(60)
    with closing(open_log(load_settings(sessions_url=url))) as log:
        log.delete("ada", "gone")
        return {
            user: {
                "revision": log.revision(user),
                "turns": [record.fields(turn) | {"number": turn.number} for turn in log.turns(user)],
                "notes": {kind: [(n, note.hex()) for n, note in log.notes(user, kind)] for kind in KINDS},
            }
            for user in ("ada", "李")
        }


def chunks(**settings):
    with closing(Catalog(load_settings(**settings))) as catalog:
        pages = catalog.added(0, catalog.head().chunk)
        return [(s.id, s.source, s.chunk.text, s.chunk.place, s.vector.hex()) for page in pages for s in page]


def dump_postgres(url):
    program = servers.program("pg_dump", *Path("/usr/lib/postgresql").glob("*/bin"))
    lines = subprocess.check_output([program, "--inserts", "--no-owner", url], encoding="utf-8").splitlines(True)
    return "".join(line for line in lines if not line.startswith(("\\", "--", "SET ", "SELECT pg_catalog.set_config")))


def dump_redis(url):
    """The commands that write the same keys, with their arguments in hexadecimal."""
    with Redis.from_url(url) as client:
        writers = {
            b"string": lambda key: [b"SET", key, client.get(key)],
            b"set": lambda key: [b"SADD", key, *client.smembers(key)],
            b"hash": lambda key: [b"HSET", key, *(part for pair in client.hgetall(key).items() for part in pair)],
            b"zset": lambda key: [
                b"ZADD",
                key,
                *(part for name, score in client.zrange(key, 0, -1, withscores=True) for part in (b"%d" % score, name)),
            ],
        }
        return json.dumps([[part.hex() for part in writers[client.type(key)](key)] for key in sorted(client.keys())])


def dump_mongodb(url):
    with MongoClient(url) as client:
        database = client.get_default_database()
        tables = {
            name: {"documents": list(database[name].find()), "indexes": list(database[name].list_indexes())}
            for name in database.list_collection_names()
        }
        return json_util.dumps(tables, json_options=json_util.CANONICAL_JSON_OPTIONS)


def dump_chroma(server):
    (collection,) = chromadb.HttpClient(server.url, server.port).list_collections()
    held = collection.get(include=["embeddings", "documents", "metadatas"])
    rows = {key: held[key] for key in ("ids", "documents", "metadatas")} | {"embeddings": held["embeddings"].tolist()}
    return json.dumps({"name": collection.name, "metadata": collection.metadata, "rows": rows})


def main(target):
    os.environ["TEST_SERVERS"] = "1"
    with ExitStack() as stack:
        kinds = (servers.Postgres, servers.Redis, servers.MongoDB, servers.Chroma)
        postgres, redis, mongodb, chroma = (stack.enter_context(contextmanager(servers.serve)(k)) for k in kinds)
        urls = {"postgres": postgres.fresh_url(), "redis": redis.fresh_url(), "mongodb": mongodb.fresh_url()}
        on_servers = {"catalog_url": urls["postgres"], "chroma_url": chroma.url, "home": "host"}
        os.chdir(stack.enter_context(TemporaryDirectory()))
        docs = write_files(Path("docs"), DOCUMENTS)
        for _ in range(2):
            ingest(docs)
            ingest(docs, **on_servers)
            (docs / "pruned.md").unlink(missing_ok=True)
        expected = {
            "chunks": {"sqlite": chunks(), "postgres": chunks(**on_servers)},
            "sessions": {name: converse(url) for name, url in ({"sqlite": None} | urls).items()},
        }
        with ZipFile(target, "w", ZIP_LZMA) as archive:
            archive.writestr("expected.json", json.dumps(expected))
            archive.writestr("postgres.sql", dump_postgres(urls["postgres"]))
            archive.writestr("redis.json", dump_redis(urls["redis"]))
            archive.writestr("mongodb.json", dump_mongodb(urls["mongodb"]))
            archive.writestr("chroma.json", dump_chroma(chroma))
            for file in sorted([*docs.rglob("*"), *Path(".rag_memory").rglob("*")]):
                if file.name in ("data_level0.bin", "length.bin"):  # only uninitialised memory, in so small an index
                    archive.writestr(file.as_posix(), bytes(file.stat().st_size))
                elif file.suffix != ".db-shm":
                    archive.write(file)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
