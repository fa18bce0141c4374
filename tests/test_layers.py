import ast

from tests.conftest import ROOT

LAYERS = """
    errors text threads usage settings sql prompts index.chunk citations cli models index scope sessions request
    memory retrieval answering parts chain tool
    __init__ sessions.commands sessions.__main__ chat serve evaluate backup mcp ingest
""".split()  # noqa: SIM905


def layer(module):
    names = module.removeprefix("rag_memory").strip(".").split(".")
    return LAYERS.index(".".join(names[:2]) if ".".join(names[:2]) in LAYERS else names[0] or "__init__")


def test_imports_run_one_way():
    upward = []
    for file in (ROOT / "rag_memory").rglob("*.py"):
        own = layer(".".join(file.relative_to(ROOT).with_suffix("").parts))
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("rag_memory", "ingest")):
                modules = [f"rag_memory.{a.name}" for a in node.names] if node.module == "rag_memory" else [node.module]
                upward += [(file.name, module) for module in modules if layer(module) > own]
    assert upward == []
