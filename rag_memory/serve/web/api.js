// Calls to the server. Addresses are relative, so the page works under any prefix.

import { dropRefusedKey, saved } from "./tab.js";

const TIMEOUT_MILLISECONDS = 60_000;
const MAX_LIMIT = 1000;
export const BROKEN_OFF = { message: "The answer broke off.", retryable: true };

const failure = (message, retryable, code) => Object.assign(new Error(message), { retryable, code });

/** For `catch`: gives `value` in place of the failure with that code. A proxy's failures have none. */
export const instead = (code, value) => (error) => (error.code === code ? value : Promise.reject(error));

function unreachable() {
  throw failure("The server cannot be reached.", true);
}

function brokenOff() {
  throw failure(BROKEN_OFF.message, BROKEN_OFF.retryable);
}

async function call(path, { key = saved.key, headers, body, ...options } = {}) {
  const response = await fetch(`v1/${path}`, {
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }), ...headers },
    body: JSON.stringify(body),
    cache: "no-store", // or Chromium holds a request back for 20 s behind a slow one for the same address
    signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
    ...options,
  }).catch(unreachable);
  const { ok, status } = response;
  if (ok) return response;
  if (status === 401 && key && key === saved.key) dropRefusedKey();
  const error = (await response.json().catch(() => null))?.error;
  throw failure(error?.message ?? `The server answered ${status}.`, error?.retryable ?? status >= 429, error?.code);
}

export const get = async (path, options) => (await call(path, options)).json().catch(unreachable);
export const post = (path, body) => get(path, { method: "POST", body });
export const remove = (path) => call(path, { method: "DELETE" });
export const sessionPath = (id) => `sessions/${encodeURIComponent(id)}`;

/** The first `count` items of a list, in as many requests as that takes. */
export async function list(path, count, query = []) {
  const data = [];
  for (;;) {
    const limit = Math.min(count - data.length, MAX_LIMIT);
    const page = await get(`${path}?${new URLSearchParams([...query, ["limit", limit], ["offset", data.length]])}`);
    data.push(...page.data);
    if (!page.has_more || data.length >= count) return { ...page, data };
  }
}

/** A session's last `count` turns. One that is not stored yet has none. */
export async function turnsOf(session, count) {
  const data = [];
  for (;;) {
    const query = { limit: Math.min(count - data.length, MAX_LIMIT), ...(data.length && { before: data[0].number }) };
    const path = `${sessionPath(session)}?${new URLSearchParams(query)}`;
    const page = await get(path).catch(instead("session_not_found", { data: [], has_more: false }));
    data.unshift(...page.data);
    if (!page.has_more || data.length >= count) return { ...page, data };
  }
}

/** Yields the chunks of an answer. However often a turn is asked, its id has it stored once. */
export async function* ask(session, { id, question, path }, signal) {
  const messages = [{ role: "user", content: question }];
  const body = { messages, session_id: session, stream: true, path: path.length ? path : null };
  const response = await call("chat/completions", { method: "POST", headers: { "idempotency-key": id }, body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(brokenOff);
    if (done) brokenOff();
    const events = (unfinished + value).split("\n\n");
    unfinished = events.pop();
    for (const event of events.filter((each) => each.startsWith("data: "))) {
      if (event === "data: [DONE]") return;
      const chunk = JSON.parse(event.slice("data: ".length));
      if (chunk.error) throw failure(chunk.error.message, chunk.error.retryable);
      yield chunk;
    }
  }
}
