import os
import subprocess
import sys

import pexpect
import pytest

UP, EMPTY_PROMPT = "\x1b[A", "\x1b[?2004h"  # prompt_toolkit turns on bracketed paste for each prompt


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_ctrl_c_stops_a_stalled_answer_and_line_history_follows_the_stored_turns(model, openai_server):
    openai_server.reply = "Alpha beta gamma delta epsilon omega."
    openai_server.faults.append("pause")
    arguments = ["-m", "rag_memory.chat", "--retrieval", "false", "--memory", "window", *model]
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with pexpect.spawn(sys.executable, arguments, env=environment, encoding="utf-8", timeout=50) as terminal:

        def enter(keys, expected):
            terminal.send(keys + "\r")
            terminal.expect_exact(expected)
            terminal.expect_exact(EMPTY_PROMPT)

        def call_back(presses, expected):
            terminal.expect_exact(">")
            terminal.send(UP * presses)
            terminal.expect_exact(expected)

        terminal.expect_exact("Model: tiny")
        terminal.send("Stalled?\r")
        terminal.expect_exact("Alpha")
        terminal.sendintr()
        terminal.expect_exact("Stopped.")
        call_back(1, "Stalled?")
        enter("", "omega")
        enter("Secret?", "omega")
        enter("/forget", "Forgot turn 2.")
        call_back(2, "Stalled?")
        enter("", "omega")
        terminal.sendeof()
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0 and "Traceback" not in terminal.before
    asked = [message["content"] for message in openai_server.requests[-1]["messages"] if message["role"] == "user"]
    assert asked == ["Stalled?", "Stalled?"]


def test_the_prompt_needs_neither_langchain_nor_the_encoders():
    code = "import sys, rag_memory.chat.modes, rag_memory.chat.keyboard; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langchain_core", "chromadb", "onnxruntime", "sqlalchemy"}.intersection(loaded)
