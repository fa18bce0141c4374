"""What every request passes through, wherever the app is mounted."""

import asyncio
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag_memory.serve.callers import Callers
from rag_memory.serve.failures import Failure, report
from rag_memory.settings import Settings

MAX_BODY_BYTES = 1 << 20
SAFETY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


@dataclass
class Guard:
    """Refuses strangers and large bodies, gives failures one shape, and ends the work of a caller who has left."""

    app: ASGIApp
    callers: Callers
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            self.callers.check_origin(request.client.host if request.client else "", request.headers)
            await self._run_while_connected(request, await _bounded_body(request), send_safely)
        except ClientDisconnect:
            pass
        except Exception as error:
            failure = report(error, self.settings)
            await JSONResponse(failure.body, failure.status, failure.headers)(scope, receive, send_safely)

    async def _run_while_connected(self, request: Request, body: bytes, send: Send) -> None:
        inbox: asyncio.Queue[Message] = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": body})
        work = asyncio.ensure_future(self.app(request.scope, inbox.get, send))
        # After the body, the only message that can come is the disconnect.
        departure = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([work, departure], return_when=asyncio.FIRST_COMPLETED)
        finally:
            departure.cancel()
            # On Python 3.11, a ChatOpenAI that was passed in swallows a cancellation that comes together with data.
            while work.cancel():
                await asyncio.wait([work], timeout=0.25)
        if not work.cancelled():
            work.result()


async def _bounded_body(request: Request) -> bytes:
    too_large = Failure(413, "request_too_large", f"The request is over {MAX_BODY_BYTES:,} bytes. Send less history.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)
