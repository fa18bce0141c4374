"""A scripted chat model, for tests that must know the model's words, and small helpers."""

from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field

Script = str | Callable[[str], str]
_OPENINGS = {"Rewrite the user's": "rewrite", "Extend the summary": "summary", "List the facts": "facts"}


def job_of(prompt):
    return next((job for opening, job in _OPENINGS.items() if prompt.startswith(opening)), "answer")


class ScriptedModel(BaseChatModel):
    """Has a reply for each job: a text, or a function of the prompt. `calls` holds (job, prompt) pairs."""

    answer: Script = "Noted."
    rewrite: Script = ""
    summary: Script = "They talked."
    facts: Script = "NONE"
    calls: list[tuple[str, str]] = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def prompts(self, job=None):
        return [prompt for its_job, prompt in self.calls if job in (None, its_job)]

    def _reply(self, messages):
        prompt = "\n".join(message.text for message in messages)
        self.calls.append((job_of(prompt), prompt))
        script = getattr(self, job_of(prompt))
        return script(prompt) if callable(script) else script

    def _generate(self, messages, stop=None, run_manager=None, **_):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self._reply(messages)))])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        reply = self._reply(messages)
        for at in range(0, max(len(reply), 1), 4):
            yield ChatGenerationChunk(message=AIMessageChunk(reply[at : at + 4]))


def session(session_id="s", user_id="ada"):
    return {"configurable": {"session_id": session_id, "user_id": user_id}}


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder
