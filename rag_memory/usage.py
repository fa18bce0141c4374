"""What a step of a turn cost."""

from time import perf_counter
from typing import TypedDict


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float


def usage_since(start: float, calls: int = 0, input_tokens: int = 0, output_tokens: int = 0) -> Usage:
    seconds = round(perf_counter() - start, 4)
    return {"calls": calls, "input_tokens": input_tokens, "output_tokens": output_tokens, "seconds": seconds}
