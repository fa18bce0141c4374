// All that the page knows: who is signed in, which session is open, and which turns are pending.
// Other modules change `state` and then call `changed`. The views only read it.

import * as tab from "./tab.js";

const RETRY_MILLISECONDS = 3000;

export const state = {
  /** Set once. Any change of user reloads the page, so that nothing of one user's can outlive their visit. */
  user: null,
  /** While a key is needed, what to say about it. */
  keyHint: null,
  session: null,
  /** By session, what the server does not have: `{draft, path, pending}`. It outlasts a reload. */
  work: new Map(),
  sessions: { data: [], has_more: false },
  /** The open session's stored turns, or null until they are known. */
  turns: null,
  /** By turn id, the `details` and `sources` that came with an answer. They say more than a stored turn does. */
  replies: new Map(),
  /** The id of the turn whose details are shown, if not the last, and the details that were last loaded. */
  selected: null,
  details: null,
  documents: null,
  folders: [],
  /** What covers the conversation: a dialog, or on a narrow screen a side panel. */
  dialog: null,
  panel: null,
  /** By the name of the work that failed, `{message, retry}`. */
  problems: new Map(),
};

export function workIn(session) {
  if (!state.work.has(session)) state.work.set(session, { draft: "", pending: [] });
  return state.work.get(session);
}

/** The stored turns, and among them the pending ones, each where it was asked. */
export function shownTurns() {
  const { pending } = workIn(state.session);
  const stored = (state.turns?.data ?? []).filter((turn) => !pending.some(({ id }) => id === turn.id));
  const isNewest = (turn) => turn.status === "answering" || turn.stored || turn.after === null;
  const place = (turn) => turn.number ?? (isNewest(turn) ? Infinity : turn.after + 0.5);
  return [...stored, ...pending].sort((one, other) => place(one) - place(other));
}

export const answering = () => workIn(state.session).pending.find((turn) => turn.status === "answering");

export function selectedTurn() {
  const answered = shownTurns().filter((turn) => turn.number || turn.status === "answered");
  return answered.find(({ id }) => id === state.selected) ?? answered.at(-1);
}

/** What the open session is narrowed to: a list of folders, which is empty for all documents. */
export const narrowing = () => workIn(state.session).path ?? pathOf(state.turns?.data.at(-1));
export const pathOf = (turn) => [turn?.path ?? []].flat();

let render = () => {};
export const onChange = (listener) => (render = listener);

export function save() {
  const work = [...state.work].filter(([, { draft, path, pending }]) => draft || path || pending.length);
  if (state.user) tab.save({ work });
}

export function changed() {
  render();
  save();
}

const latest = new Map();

/** Applies what `get` gives, unless a later load has the same name. A failure is shown, and retried if it may pass. */
export async function load(name, get, apply) {
  const retry = () => latest.get(name) === retry && load(name, get, apply);
  latest.set(name, retry);
  const { result, error } = await get().then((result) => ({ result }), (error) => ({ error }));
  if (latest.get(name) !== retry) return;
  if (error) {
    state.problems.set(name, { message: error.message, retry });
    if (error.retryable) setTimeout(retry, RETRY_MILLISECONDS);
  } else {
    state.problems.delete(name);
    apply(result);
  }
  changed();
}

export function cancelLoad(name) {
  latest.delete(name);
  state.problems.delete(name);
}

export function retryLoads() {
  for (const { retry } of state.problems.values()) retry?.();
  cancelLoad("deletion");
  changed();
}

/** Waits for a deletion, which is never repeated unasked. True if the thing is gone. */
export async function deleted(request) {
  const error = await request.then(() => null, (error) => (error.code?.endsWith("not_found") ? null : error));
  if (error) state.problems.set("deletion", { message: `It may not have been deleted. ${error.message}` });
  else state.problems.delete("deletion");
  changed();
  return !error;
}
