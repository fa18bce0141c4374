import ctypes
import itertools
import os
import select
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from ingest.chunking import Window
from ingest.worker import Reader, Unreadable

WINDOW = Window(100)
ROOT = Path(__file__).parents[2]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux process controls")


@pytest.fixture
def write(tmp_path):
    def write(name, text="Words."):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_results_come_in_order_and_paths_are_taken_lazily(write):
    paths = (write(f"文件 {n}.txt", f"Number {n}.") for n in itertools.count())
    with Reader(WINDOW, {}) as reader:
        results = list(itertools.islice(reader.read(paths), 100))
    assert [result.chunks[0].body for _, result in results] == [f"Number {n}." for n in range(100)]
    assert int(next(paths).stem.split()[1]) < 200


def test_no_process_is_started_for_no_paths(monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    with Reader(WINDOW, {}) as reader:
        assert list(reader.read([])) == []


def test_importing_the_reader_loads_no_parser():
    heavy = "{'chardet', 'langchain_core', 'openpyxl', 'pypdfium2', 'tokenizers'}"
    code = f"import sys, ingest.loaders, ingest.readers, ingest.worker; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("parser", "reason"),
    [
        (lambda path: os._exit(3), "crashed"),
        (lambda path: sys.exit("giving\nup"), "SystemExit: giving up"),
        (lambda path: input(), "EOFError"),
        pytest.param(lambda path: bytearray(5 * 2**30), "memory", marks=linux_only),
    ],
)
def test_a_parser_that_goes_wrong_costs_only_its_file(write, parser, reason):
    with Reader(WINDOW, {".bad": parser}) as reader:
        (_, bad), (_, good) = reader.read([write("a.bad"), write("b.txt")])
    assert bad.failed
    assert reason in bad.reason
    assert good.chunks


@linux_only
def test_a_parser_that_hangs_in_native_code_costs_only_its_file(write):
    with Reader(WINDOW, {".bad": lambda path: ctypes.PyDLL(None).sleep(600)}, timeout=1) as reader:
        ((_, bad),) = reader.read([write("a.bad")])
        ((_, next_file),) = reader.read([write("b.txt", "")])
    assert bad == Unreadable("the parser did not finish in 1 s", failed=True)
    assert next_file.reason == "empty file"


def test_leaving_early_does_not_wait_for_a_slow_parser(write):
    with Reader(WINDOW, {".slow": lambda path: time.sleep(600)}, timeout=600) as reader:
        assert next(reader.read([write("a.txt"), write("b.slow")]))[1].chunks


def test_what_a_parser_prints_is_ignored(write):
    def noisy(path):
        print("noise" * 50_000, flush=True)
        os.write(2, b"noise" * 50_000)
        return SimpleNamespace(load=lambda: [SimpleNamespace(page_content="Quiet.", metadata={})])

    with Reader(WINDOW, {".x": noisy}) as reader:
        ((_, result),) = reader.read([write("a.X")])
    assert result.chunks[0].body == "Quiet."


@linux_only
def test_missing_files_and_pipes_are_named(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    with Reader(WINDOW, {}) as reader:
        results = [result for _, result in reader.read([tmp_path / "gone.txt", tmp_path / "pipe.txt"])]
    assert results == [Unreadable("no such file or directory", True), Unreadable("not a regular file", False)]


UNGUARDED_SCRIPT = """
import ctypes, os, sys
from pathlib import Path
from ingest.chunking import Window
from ingest.worker import Reader

def hang(path):
    with open(Path(path).with_name("pipe"), "w") as pipe:
        print(os.getpid(), file=pipe, flush=True)
        ctypes.PyDLL(None).sleep(60)

with Reader(Window(100), {".py": hang}) as reader:
    list(reader.read([Path(__file__)]))
"""


@linux_only
def test_the_child_of_an_unguarded_script_ends_when_the_script_is_killed(write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, write("script.py", UNGUARDED_SCRIPT)], env=environment) as script:
        assert select.select([pipe], [], [], 30)[0]
        assert int(os.read(pipe, 100)) != script.pid
        script.kill()
    # The pipe reaches its end only when the child that holds it is gone.
    assert select.select([pipe], [], [], 30)[0]
    assert os.read(pipe, 100) == b""
    os.close(pipe)
