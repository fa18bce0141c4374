"""No regular expression may backtrack its way past linear time, whatever text it is given.

Each is run on texts that repeat a piece of something that it matches, and then fail to match. The engine does not
count its steps, so CPU time stands in for them: only its growth is judged, and only far above any noise.
"""

import ast
import gc
import random
import re
import signal
import time
from importlib import import_module
from re import _parser

import pytest

from tests.conftest import ROOT

FILES = [file for package in ("rag_memory", "ingest") for file in sorted((ROOT / package).rglob("*.py"))]
TREES = {file: ast.parse(file.read_bytes()) for file in FILES}
CHARACTERS = ' \n\ta1A_.,-<[(*|`"\\/:你。'
SHORT, LONG = 3000, 12_000

pytestmark = pytest.mark.skipif(not hasattr(signal, "ITIMER_VIRTUAL"), reason="needs a timer to end a runaway match")


def sample(tree, chance):
    """A text that the pattern is likely to match."""
    text = ""
    for code, value in tree:
        kind = str(code)
        if kind == "LITERAL":
            text += chr(value)
        elif kind == "RANGE":
            text += chr(chance.choice(value))
        elif kind == "CATEGORY" and "NOT" not in str(value):
            text += chance.choice({"DIGIT": "1", "SPACE": " \n", "WORD": "aA1你"}[str(value).rpartition("_")[2]])
        elif kind == "IN" and str(value[0][0]) != "NEGATE":
            text += sample([chance.choice(value)], chance)
        elif kind in ("IN", "CATEGORY", "ANY", "NOT_LITERAL"):
            text += chance.choice(CHARACTERS)
        elif kind == "BRANCH":
            text += sample(chance.choice(value[1]), chance)
        elif kind.endswith("REPEAT"):
            text += "".join(sample(value[2], chance) for _ in range(min(value[1], value[0] + chance.randrange(3))))
        elif kind in ("SUBPATTERN", "ATOMIC_GROUP", "ASSERT"):
            text += sample(value if kind == "ATOMIC_GROUP" else value[-1], chance)
    return text


def cpu_seconds(run, text):
    def give_up(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, 1.5)
    start = time.thread_time()
    try:
        run(text)
        return time.thread_time() - start
    except TimeoutError:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def slow_text(pattern, methods):
    """A description of a text on which four times the length takes ten times as long, if one is found."""
    chance, tree = random.Random(0), _parser.parse(pattern.pattern, pattern.flags)

    def run(text):
        text = text.encode() if isinstance(pattern.pattern, bytes) else text
        return [getattr(pattern, method)(text) for method in methods]

    for _ in range(60):
        text = sample(tree, chance) or " "
        start = chance.choice([0, chance.randrange(len(text))])
        piece = text[start : start + chance.choice([1, 2, chance.randint(1, len(text))])]
        head, tail = text[:start], chance.choice(["\0", "x", "x\n\0"])
        short, long = (head + piece * (size // len(piece)) + tail for size in (SHORT, LONG))
        first = cpu_seconds(run, short)
        if first > 1 or (first > 0.004 and all(cpu_seconds(run, long) > 10 * first for _ in range(3))):
            return f"{head!r} + {piece!r} * n + {tail!r}"
    return None


def patterns_in(value, depth=3):
    if isinstance(value, re.Pattern):
        yield value
    elif depth and (isinstance(value, tuple | list | dict) or type(value).__module__.startswith(("rag_m", "ingest"))):
        for part in gc.get_referents(value):
            yield from patterns_in(part, depth - 1)


def methods_used(name, tree):
    """A pattern that is only ever tried at one place need not be quick to search with."""
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name]
    called = [n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute) and n.value in uses]
    is_anchored = name.startswith("_") and len(called) == len(uses) - 1 and set(called) <= {"match", "fullmatch"}
    return set(called) if is_anchored else {"findall"}


@pytest.mark.parametrize("source", [r"(?:你好|你|好)*x$", r"<\s*/?\s*a>", r"\s+$", r"\[[^\]]*\]"])
def test_the_check_finds_a_slow_pattern(source):
    assert slow_text(re.compile(source), {"findall"})


def test_every_pattern_is_linear():
    slow, seen = [], set()
    for file, tree in TREES.items():
        if file.name == "__main__.py" and "re.compile" not in file.read_text(encoding="utf-8"):
            continue
        module = import_module(".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
        assigned = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        for name in sorted(assigned & vars(module).keys()):
            for pattern in set(patterns_in(vars(module)[name])) - seen:
                seen.add(pattern)
                if text := slow_text(pattern, methods_used(name, tree)):
                    slow.append(f"{module.__name__}.{name} {pattern.pattern[:40]!r}: {text}")
    assert len(seen) > 50 and not slow, "\n".join(slow)


def test_no_pattern_hides_from_the_check():
    inline = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and getattr(node.value, "id", "") == "re"
        and node.attr in ("search", "match", "fullmatch", "sub", "subn", "split", "findall", "finditer")
    ]
    assert not inline, "Compile these at module level: " + " ".join(inline)
