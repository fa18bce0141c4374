"""A pytest plug-in with `openai_server`: OpenAI's chat and embedding endpoints on loopback, with faults on demand."""

import json
import threading
import zlib
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "plain-secret"
_STREAM = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}


def piece(ending=None, **delta):
    """One event of a stream."""
    return {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": ending}]}


class OpenAIServer(ThreadingHTTPServer):
    """Each request takes the next of `faults`: None, an HTTP status, "stall", "pause", "cut", "drop" or "length".

    "stall" says nothing, and "pause" stops halfway through a stream, both until `resume` is set.
    "cut" ends a stream early but cleanly, and "drop" breaks the connection.
    A fault can also be a status paired with its `error` object, or a list of the events to stream.
    With no fault waiting, `rule` may choose one from the request's body.
    `pages` holds the JSON at other paths, such as /v1/models, or a status. `lookups` lists the requests for those.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = "It lasts 21 days [1]."
        self.faults = deque()
        self.rule = lambda body: None
        self.requests = []
        self.pages = {}
        self.lookups = []
        self.largest_batch = 2048
        self.longest_text = 8192
        self.salt = ""
        self.resume = threading.Event()
        self.hung_up = threading.Event()

    def vector(self, text):
        counts = [0.01] * 64
        for word in text.lower().split():
            counts[zlib.crc32((self.salt + word).encode()) % 64] += 1
        return counts


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.lookups.append(self.path)
        page = self.server.pages.get(self.path, 404)
        page = page() if callable(page) else page
        self._json(*((page, {}) if isinstance(page, int) else (200, page)))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path in server.pages:
            return self.do_GET()
        key = self.headers.get("authorization", "").removeprefix("Bearer ") or self.headers.get("api-key", "")
        server.requests.append(body | {"key": key, "path": self.path})
        fault = None
        with suppress(IndexError):
            fault = server.faults.popleft()
        fault = fault or server.rule(body) or None
        if fault == "stall":
            server.resume.wait(60)
        try:
            if isinstance(fault, int):
                self._json(fault, {"error": {"message": f"Failed for the key {key}", "type": "error"}})
            elif isinstance(fault, tuple):
                self._json(fault[0], {"error": fault[1]})
            elif isinstance(fault, list):
                self._begin(200, _STREAM)
                self._end_with(*fault)
            elif self.path.endswith("/embeddings"):
                self._embed(body["input"])
            else:
                self._chat(body, server.reply(body) if callable(server.reply) else server.reply, fault)
        except ConnectionError:
            server.hung_up.set()

    def _embed(self, texts):
        if len(texts) > self.server.largest_batch:
            return self._json(400, {"error": {"message": "The batch is too large"}})
        if not all(0 < len(text) <= self.server.longest_text for text in texts):
            return self._json(400, {"error": {"message": "A text is empty or too long"}})
        # The API promises no order.
        data = [{"index": n, "embedding": self.server.vector(text)} for n, text in enumerate(texts)][::-1]
        self._json(200, {"data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}})

    def _chat(self, body, reply, fault):
        ending = {"index": 0, "finish_reason": "length" if fault == "length" else "stop"}
        usage = {"prompt_tokens": 111, "completion_tokens": 7, "total_tokens": 118}
        if not body.get("stream"):
            choice = ending | {"message": {"role": "assistant", "content": reply}}
            return self._json(200, {"id": "c", "model": body["model"], "choices": [choice], "usage": usage})
        self._begin(200, _STREAM)
        pieces = [reply[at : at + 4] for at in range(0, len(reply), 4)]
        for n, piece in enumerate(pieces):
            if n == len(pieces) // 2:
                if fault == "pause":
                    self.server.resume.wait(60)
                if fault in ("cut", "drop"):
                    self.close_connection = True
                    return self._chunk("") if fault == "cut" else None
            self._event({"choices": [{"index": 0, "delta": {"role": "assistant", "content": piece}}]})
        self._end_with({"choices": [ending | {"delta": {}}]}, {"choices": [], "usage": usage})

    def _end_with(self, *events):
        for event in events:
            self._event(event)
        self._chunk("data: [DONE]\n\n")
        self._chunk("")

    def _event(self, fields):
        self._chunk(f"data: {json.dumps({'id': 'c', 'object': 'chat.completion.chunk', 'model': 'm'} | fields)}\n\n")

    def _chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def _json(self, status, value):
        data = json.dumps(value).encode()
        self._begin(status, {"content-type": "application/json", "content-length": len(data), "retry-after-ms": 5})
        self.wfile.write(data)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def openai_server():
    with OpenAIServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.resume.set()
        server.shutdown()
