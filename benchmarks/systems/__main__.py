"""Runs one measurement of one system in this process, and prints its result as JSON."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from statistics import mean, median, quantiles
from time import perf_counter, process_time
from typing import Any

from benchmarks.sets import EvalSet, ndcg


def measure(system: Any, action: str, store: Path, place: Path) -> Any:
    if action == "index":
        return system.index(place, store)
    from benchmarks.simulated import Replay

    model, tasks = Replay(reply="An answer.", hosted=action == "wait"), EvalSet(place.name, place.parent, store).tasks
    if action == "answer":
        return "".join(system.Assistant(store, model, 4).stream(tasks[0]))
    if action == "wait":
        assistant, waits = system.Assistant(store, model, 4), []
        for task in [task for task in tasks if task["history"] and task.get("rewrite")][1::4][:41]:
            model.reply, start = task["rewrite"], perf_counter()
            waits.append(min(perf_counter() - start for piece in assistant.stream(task) if piece))
        return {"median": round(median(waits[1:]), 3), "p90": round(quantiles(waits[1:], n=10)[-1], 3)}
    if action in ("cpu", "cpu, no model"):
        assistant, times = system.Assistant(store, model if action == "cpu" else None, 4), []
        for task in tasks[1::3]:
            model.reply, start = task.get("rewrite") or task["question"], process_time()
            "".join(assistant.stream(task))
            times.append(process_time() - start)
        return {"mean ms": round(1000 * mean(times[1:]))}
    assistant, scores = system.Assistant(store, model if action == "rewrites" else None, 5), []
    tasks = [task for task in tasks if task["gold"]]
    for task in tasks:
        model.reply = task.get("rewrite") or task["question"]
        scores.append(ndcg(assistant.search(task), task["gold"]))
    calls = model.calls / max(1, sum(bool(task["history"]) for task in tasks))
    return {"ndcg": round(mean(scores), 3), "missed": round(mean(s == 0 for s in scores), 3), "calls": round(calls, 2)}


if __name__ == "__main__":
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "ANONYMIZED_TELEMETRY": "False"}
    name, action, store, place = sys.argv[1:]
    print(json.dumps(measure(import_module(f"benchmarks.systems.{name}"), action, Path(store), Path(place))))
