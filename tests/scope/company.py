import json
from pathlib import Path

PAY = "What is the wage of the harbour pilot?"
PAY_FILE = "# Wages\n\nThe wage of the harbour pilot is 73519 euros.\n"


def write_rules(members, paths=None):
    rules = "".join(f"{json.dumps(path)} = {json.dumps(to)}\n" for path, to in (paths or {"docs/hr": ["hr"]}).items())
    file = Path("access.toml").absolute()
    file.write_text(f"[groups]\nhr = {json.dumps(members)}\nall = []\n[paths]\n{rules}", encoding="utf-8")
    return file


def as_user(user, **options):
    return {"configurable": {"user_id": user, **options}}


def sources(passages):
    return {passage.metadata["source"] for passage in passages}
