"""Load the server on loopback, against a simulated model. Needs Linux and PostgreSQL's programs.

`failover` holds many sessions over two workers while ingests run and a busy worker is killed, then audits the turn log.
A third of the files are closed to half of the users.
`memory` sends one worker session after session. Each prints one JSON object, and exits with 1 on any fault.
"""

import argparse
import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import httpx
import numpy as np

from benchmarks.load_client import Caller
from benchmarks.load_rig import rigged

MEMORY_CALLERS = 16
FAULTS = ("saw_another_user", "saw_a_closed_file", "error_reply", "out_of_time")


def failover(http: httpx.Client, args: argparse.Namespace) -> dict[str, Any]:
    users = [f"u{n}" for n in range(max(2, args.sessions // 4))]
    with rigged(users, args.reranker) as rig, ThreadPoolExecutor(args.sessions) as pool:
        survivor, victim = workers = [rig.worker(args.sessions), rig.worker(args.sessions)]
        start = time.monotonic()
        callers = [Caller(http, workers, users[n % len(users)], n, start + args.seconds) for n in range(args.sessions)]
        talks = [pool.submit(caller.converse, args.turns) for caller in callers]

        def reach(share: float) -> None:
            goal = share * args.sessions * args.turns
            while sum(len(caller.seconds) for caller in callers) < goal and wait(talks, 0.1).not_done:
                pass

        def ingest_twice() -> None:
            for edition, share in enumerate((0.1, 0.5), 1):
                reach(share)
                rig.ingest(edition)

        with ThreadPoolExecutor(1) as aside:
            ingests = aside.submit(ingest_twice)
            reach(1 / 3)
            lags = victim.take_lags()
            while not any(caller.waiting_on is victim for caller in callers) and wait(talks, 0.01).not_done:
                pass
            victim.kill()
            victim.start()
            for talk in talks:
                talk.result()
            report = _summary(callers, time.monotonic() - start, lags + survivor.take_lags() + victim.take_lags())
            ingests.result()
        faults = Counter(prompts_mixing_users=rig.mixed_prompts, prompts_with_a_closed_file=rig.leaking_prompts)
        # A run that tried nothing proves nothing.
        faults.update(kill_broke_off_no_turn=int(not report["retried"]["cut_off"]))
        faults.update(staff_saw_no_restricted_file=int(not rig.restricted_prompts))
        for caller in callers:
            faults.update(caller.audit(stranger=users[users.index(caller.user) - 1]))
        report["faults"] |= faults
        return report | {"peak_megabytes": [worker.megabytes("VmHWM") for worker in workers]}


def memory(http: httpx.Client, args: argparse.Namespace) -> dict[str, Any]:
    users = [f"u{n}" for n in range(max(1, args.sessions // 5))]
    with rigged(users, args.reranker) as rig, ThreadPoolExecutor(MEMORY_CALLERS) as pool:
        worker = rig.worker(MEMORY_CALLERS * 2)
        start, megabytes = time.monotonic(), {0: worker.megabytes()}
        callers = [Caller(http, [worker], users[n % len(users)], n, start + args.seconds) for n in range(args.sessions)]
        for done, _ in enumerate(pool.map(lambda caller: caller.converse(args.turns), callers), 1):
            if done % max(1, args.sessions // 10) == 0:
                megabytes[done] = worker.megabytes()
        return _summary(callers, time.monotonic() - start, worker.take_lags()) | {"megabytes_by_sessions": megabytes}


def _summary(callers: list[Caller], elapsed: float, lags: list[float]) -> dict[str, Any]:
    seconds = [taken for caller in callers for taken in caller.seconds]
    mishaps = sum((caller.mishaps for caller in callers), Counter[str]())
    return {
        "acknowledged": len(seconds),
        "seconds": round(elapsed),
        "turns_a_second": round(len(seconds) / elapsed, 1),
        "turn_seconds": _percentiles(seconds),
        "loop_lag_ms": _percentiles([1000 * lag for lag in lags]),
        "faults": {name: mishaps.pop(name, 0) for name in FAULTS},
        "retried": mishaps,
    }


def _percentiles(values: list[float]) -> dict[str, float]:
    return {f"p{rank}": round(float(np.percentile(values or [0], rank)), 2) for rank in (50, 95, 99, 100)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run, sessions, turns in ((failover, 100, 20), (memory, 5000, 1)):
        command = commands.add_parser(run.__name__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        command.set_defaults(run=run)
        command.add_argument("--sessions", type=int, default=sessions, help="sessions in all")
        command.add_argument("--turns", type=int, default=turns, help="turns in each")
        command.add_argument("--seconds", type=int, default=1200, help="no turn starts later than this")
        command.add_argument("--reranker", help="the reranker setting")
    args = parser.parse_args()
    with httpx.Client(trust_env=False, timeout=120, limits=httpx.Limits(max_keepalive_connections=0)) as http:
        report = args.run(http, args)
    print(json.dumps(report))
    return int(any(report["faults"].values()))


if __name__ == "__main__":
    sys.exit(main())
