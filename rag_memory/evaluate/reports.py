"""Runs each evaluation and prints its report."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

from rag_memory.cli import given_settings, print_json, printable, settings_from
from rag_memory.errors import SettingsError, missing_extra
from rag_memory.evaluate.memory import MemoryScore, score_memory
from rag_memory.evaluate.retrieval import score_turns, summarise
from rag_memory.evaluate.script import ScriptedTurn
from rag_memory.memory.manager import NAMES
from rag_memory.models.services import configured_model
from rag_memory.parts import Parts

CHART = Path("memory-tokens.svg")


def report_retrieval(script: Sequence[ScriptedTurn], args: Namespace) -> None:
    k, labelled = settings_from(args).k, sum(bool(turn.sources) for turn in script)
    with Console(stderr=True).status(f"Searching for {labelled} turns"):
        scores = list(score_turns(script, **given_settings(args)))
    total = summarise(scores)
    if args.json:
        return print_json(asdict(total) | {"k": k, "scores": list(map(asdict, scores))})
    print(f"Turns        {total.turns}")
    print(f"{f'nDCG@{k}':<12} {total.ndcg:.3f}")
    print(f"{f'Recall@{k}':<12} {total.recall:.3f}")
    print(f"Misses       {total.misses}")
    print(f"Model calls  {total.model_calls}")
    print(f"Latency      {total.median_seconds * 1000:.0f} ms median, {total.p95_seconds * 1000:.0f} ms p95")
    for score in sorted((score for score in scores if score.ndcg < 1), key=lambda score: score.ndcg)[: args.worst]:
        lines = [f"\nnDCG {score.ndcg:.2f} in {score.session}: {score.question}"]
        lines += [f"  searched  {score.standalone_question}"] * (score.standalone_question != score.question)
        lines += [f"  wanted    {label}" for label in score.wanted]
        lines += [f"  found     {label}" for label in score.found]
        print(printable("\n".join(lines)))


def report_memory(script: Sequence[ScriptedTurn], args: Namespace) -> None:
    settings, options = settings_from(args), given_settings(args)
    model, progress = configured_model(settings), Console(stderr=True)
    if args.chart and not find_spec("matplotlib"):
        raise missing_extra("chart")
    chart = args.chart or (CHART if find_spec("matplotlib") else None)
    scores: list[MemoryScore] = []
    skipped = {}
    for memory in dict.fromkeys(args.strategies or [*NAMES, settings.memory]):
        try:
            Parts(**options, memory=memory)
        except SettingsError as error:
            # `none` comes first and needs no model, so whatever stops it would stop every strategy.
            if args.strategies or model or not scores:
                raise
            skipped[memory] = str(error)
            continue
        turns = track(script, memory, console=progress, transient=True, disable=not progress.is_terminal)
        scores.append(score_memory(turns, memory, **options))
    if args.json:
        print_json({"model": model, "scores": list(map(asdict, scores)), "skipped": skipped, "chart": chart})
    else:
        print(printable(f"{len(script)} turns, with {model or 'no model'}\n"))
        Console(markup=False, highlight=False).print(_table(scores))
        if skipped:
            print(f"\nThese need a chat model: {', '.join(skipped)}. Set OPENAI_API_KEY or --llm to compare them too.")
        print(printable(f"\nChart: {chart}") if chart else "\nWith the chart extra, this also draws a chart.")
    if chart:
        from rag_memory.evaluate.chart import write_chart

        write_chart({score.memory: score.tokens for score in scores}, chart)


def _table(scores: Sequence[MemoryScore]) -> Table:
    figures = ("Mean tokens", "Peak tokens", "Model calls", "Upkeep calls", "Upkeep tokens", "Facts kept")
    columns = [Column(name.replace(" ", "\n"), justify="right") for name in figures]
    table = Table("Memory", *columns, box=None, pad_edge=False)
    for s in scores:
        counts = (round(fmean(s.tokens)), max(s.tokens), s.model_calls, s.upkeep_calls, s.upkeep_tokens)
        table.add_row(printable(s.memory), *(f"{count:,}" for count in counts), f"{s.facts - len(s.lost)}/{s.facts}")
    return table
