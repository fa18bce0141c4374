"""Answers with no model: quotes what best answers from the passages, or from what the user said before."""

from dataclasses import dataclass
from time import perf_counter

from rag_memory import prompts
from rag_memory.answering.choice import Choice
from rag_memory.answering.draft import Draft, RagOutput, fingerprints_of
from rag_memory.answering.quotation import Quotation
from rag_memory.models.embedder import Embedder
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.retrieval.subject import anchor_of
from rag_memory.sessions import Turn
from rag_memory.settings import Settings
from rag_memory.text import wording
from rag_memory.text.terms import terms
from rag_memory.usage import usage_since

PASSAGES_READ = 4
LONGEST_REMARK = 600
TRUST, TRUST_IN_FOLLOW_UPS = 0.6, 3
"""How much a passage's score counts towards its excerpts'."""


@dataclass(frozen=True)
class Quote:
    settings: Settings
    embedder: Embedder

    def answer(self, draft: Draft) -> RagOutput:
        start = perf_counter()
        text, cited, answered = self._reply(draft)
        depends_on = frozenset(mark for number in cited for mark in fingerprints_of(draft.found.passages[number - 1]))
        return draft.opening() | {"answer": text} | draft.closing(text, cited, answered, depends_on, usage_since(start))

    def _reply(self, draft: Draft) -> tuple[str, list[int], bool]:
        question = draft.request.question
        if wording.is_small_talk(question):
            return (prompts.HELLO if wording.is_greeting(question) else prompts.WELCOME).like(question), [], True
        quotation = self._quotation(draft) if _documents_fit(draft) else None
        if turn := _remark(draft, draft.found.passages[quotation.passages[0] - 1].page_content if quotation else ""):
            said = turn.question[:LONGEST_REMARK] + "…" * (len(turn.question) > LONGEST_REMARK)
            return prompts.FROM_CONVERSATION.like(question).format(date=f"{turn.time:%Y-%m-%d}", said=said), [], True
        if quotation:
            return quotation.text, quotation.passages, True
        is_remark = wording.is_personal(question) and not wording.is_question(question)
        return (prompts.NOTED if is_remark else prompts.REFUSAL).like(question), [], False

    def _quotation(self, draft: Draft) -> Quotation | None:
        question, passages, recent = draft.request.question, draft.found.passages[:PASSAGES_READ], draft.memory.recent
        scores = [-at if draft.found.confidence is None else p.metadata["score"] for at, p in enumerate(passages)]
        last = recent[-1] if recent else Turn("", "", "")
        is_follow_up = recent and wording.points_back(question) and wording.leans_on_history(question)
        # The search has weighed the conversation, so its order settles which subject a follow-up is about.
        trust = TRUST_IN_FOLLOW_UPS if is_follow_up else TRUST
        standing = [trust * (score - max(scores)) for score in scores]
        anchor = anchor_of(Inquiry(question, recent)) or (last.question if wording.content_words(question) < 1 else "")
        question = wording.spelled_out(draft.found.resolved or question)
        choice = Choice(question, passages, standing, last.answer, anchor)
        if not choice.excerpts:
            return None
        return Quotation(choice.excerpts, choice.scores(self.embedder, self.settings.reranker), question)


def _documents_fit(draft: Draft) -> bool:
    found = draft.found
    if found.confidence is not None:
        return bool(found.passages) and found.confidence >= 0.5
    # A user's own retriever gives no confidence.
    return any(wording.coverage(draft.request.question, set(terms(p.page_content))) >= 0.5 for p in found.passages)


def _remark(draft: Draft, documents_say: str) -> Turn | None:
    """The turn whose question is the user's own word on what is asked now. Earlier answers are never evidence."""
    question, view = draft.request.question, draft.memory.view
    explicit = wording.is_about_the_conversation(question)
    if not wording.is_question(question) or not (explicit or wording.is_personal(question) or not documents_say):
        return None
    asked = set(terms(wording.subject_of(question)))
    if explicit and not asked:  # "What did I just ask?"
        return view.turns[-1] if view.turns else None

    def share(text: str) -> float:
        return len(asked.intersection(terms(text))) / max(len(asked), 1)

    needed = 0.2 if explicit else max(0.4, share(documents_say) + 0.01)
    fitting = [
        (wording.states_something(turn.question), share(turn.question), turn.time, at, turn)
        for at, turn in enumerate([*view.turns, *(note.quotes for note in view.notes if note.quotes)])
        if share(turn.question) >= needed and turn.question != question
    ]
    best = max(fitting, default=None)
    return best[-1] if best and (best[0] or (explicit and not documents_say)) else None
