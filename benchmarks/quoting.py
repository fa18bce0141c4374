"""Answers with no model: how often they decline, and whether a Chinese quotation holds the answer."""

from collections.abc import Sequence
from statistics import mean

from benchmarks.sets import CHINESE, ENGLISH, EvalSet, Task, history_of, parser
from rag_memory import RagOutput, build_rag_chain


def replies(evaluation: EvalSet, tasks: Sequence[Task]) -> list[RagOutput]:
    chain = build_rag_chain(home=evaluation.home, llm="none")
    return [chain.invoke({"input": task["question"], "chat_history": history_of(task)}) for task in tasks]


def declined(results: Sequence[RagOutput]) -> str:
    return f"{mean(not result['answered'] for result in results):.1%} of {len(results)} declined"


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    sets = {name: EvalSet(name, args.data, args.work) for name in (*CHINESE, *ENGLISH)}
    for asked, of in (("clapnq", "cloud"), ("cloud", "clapnq"), ("cmrc", "kdconv"), ("kdconv", "cmrc")):
        first = [task for task in sets[asked].tasks if not task["history"]]
        if first:
            print(f"first questions of {asked}, asked of {of}: {declined(replies(sets[of], first))}")
    for name, evaluation in sets.items():
        answerable = [task for task in evaluation.tasks if task["label"] == "answerable"]
        results = replies(evaluation, answerable)
        print(f"{name}, answerable: {declined(results)}; mean length {mean(len(r['answer']) for r in results):.0f}")
        if name == "cmrc":
            held = mean(task["answer"] in r["answer"][:200] for task, r in zip(answerable, results, strict=True))
            print(f"cmrc, the answer is within 200 characters: {held:.1%}")
