"""The load benchmark's callers, and the audit of what the server stored for them."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchmarks.load_rig import PLANS, TAG, Worker, key_of, leaks


@dataclass
class Caller:
    """One session. Its turns alternate between the workers, and every second one is a follow-up."""

    http: httpx.Client
    workers: list[Worker]
    user: str
    session: int
    deadline: float
    acknowledged: list[tuple[str, str]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    mishaps: Counter[str] = field(default_factory=Counter)
    waiting_on: Worker | None = None

    def converse(self, turns: int) -> None:
        for turn in range(turns):
            topic = f"What does plan {(self.session * 7 + turn) % PLANS} cost?"
            question = f"{'How long is its trial?' if turn % 2 else topic} ref-{self.user}-s{self.session}-t{turn}"
            self._take_turn(question, self.session + turn)

    def stored(self, user: str) -> list[tuple[str, str]]:
        """This session, as the first worker shows it to that user."""
        reply = self.http.get(f"{self.workers[0].url}/v1/sessions/{self.session}?limit=1000", headers=_signed(user))
        if reply.status_code == 404:
            return []
        return [(turn["question"], turn["answer"]) for turn in reply.raise_for_status().json()["data"]]

    def audit(self, stranger: str) -> Counter[str]:
        stored = self.stored(self.user)
        places = [stored.index(turn) for turn in self.acknowledged if turn in stored]
        return Counter(
            lost=len(self.acknowledged) - len(places),
            doubled=len(stored) - len({question for question, _ in stored}),
            out_of_order=int(places != sorted(places)),
            wrong_answer=sum(question.split()[-1] != answer.split()[-1] for question, answer in stored),
            shown_to_another_user=len(self.stored(stranger)),
        )

    def _take_turn(self, question: str, place: int) -> None:
        start = time.monotonic()
        while time.monotonic() < self.deadline:
            try:
                answer = self._ask(self.workers[place % len(self.workers)], question)
            except httpx.ConnectError:
                self.mishaps["connection_refused"] += 1
            except httpx.HTTPError as error:
                self.mishaps["cut_off" if isinstance(error, httpx.TransportError) else "error_reply"] += 1
                # A worker can die between storing a turn and saying so, so look before asking again.
                time.sleep(1)
                if question in dict(self.stored(self.user)):
                    self.mishaps["stored_unacknowledged"] += 1
                    return
            else:
                self.acknowledged.append((question, answer))
                self.seconds.append(time.monotonic() - start)
                return
            place += 1
        self.mishaps["out_of_time"] += 1

    def _ask(self, worker: Worker, question: str) -> str:
        body = {"messages": [{"role": "user", "content": question}], "session_id": str(self.session), "stream": True}
        self.waiting_on = worker
        try:
            reply = self.http.post(f"{worker.url}/v1/chat/completions", json=body, headers=_signed(self.user))
        finally:
            self.waiting_on = None
        *events, last = reply.raise_for_status().text.strip().split("\n\n")
        if last != "data: [DONE]":
            raise httpx.HTTPError(last)
        self.mishaps["saw_another_user"] += any(user != self.user for user in TAG.findall(reply.text))
        self.mishaps["saw_a_closed_file"] += leaks(self.user, reply.text)
        chunks: list[Any] = [json.loads(event.removeprefix("data: ")) for event in events]
        return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)


def _signed(user: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key_of(user)}"}
