// A turn from Send until the server has it. Till then it is pending in its own session, whichever one is open.
// Its `status` is "answering", then "answered", "stopped" or "failed".

import * as api from "./api.js";
import { focusQuestion } from "./dom.js";
import { follow } from "./formatting.js";
import { answering, changed, pathOf, save, state, workIn } from "./model.js";
import { dropCopies, keepInAddress, newId, refresh } from "./sessions.js";

/** How long after a Stop the server may still be storing a turn whose last word it had sent. */
const STORING_MILLISECONDS = 2000;

const controllers = new Map();

export function typeDraft(text) {
  const work = workIn(state.session);
  const wasEmpty = !work.draft.trim();
  work.draft = text;
  keepInAddress();
  if (wasEmpty || !text.trim()) changed();
  else save();
}

export function send() {
  const work = workIn(state.session);
  const question = work.draft.trim();
  if (!question || answering()) return;
  const turn = { id: newId(), question };
  work.draft = "";
  work.pending.push(turn);
  ask(turn);
}

export async function ask(turn) {
  if (answering()) return;
  const { session, turns } = state;
  const controller = new AbortController();
  controllers.set(session, controller);
  Object.assign(turn, { status: "answering", answer: "", sources: [], tree: null, parsed: null, after: null });
  state.selected = null;
  changed();
  focusQuestion();
  try {
    // A session that is still loading may be narrowed to a folder.
    const last = (turns ?? (await api.turnsOf(session, 1))).data.at(-1);
    turn.after = last?.number ?? 0;
    turn.path = workIn(session).path ??= pathOf(last);
    for await (const chunk of api.ask(session, turn, controller.signal)) take(turn, chunk);
  } catch ({ message, retryable }) {
    if (turn.status === "answering") {
      Object.assign(turn, controller.signal.aborted ? { status: "stopped" } : { status: "failed", message, retryable });
      setTimeout(refresh, STORING_MILLISECONDS);
    }
  }
  changed();
  refresh();
}

function take(turn, { choices: [{ delta, finish_reason }], sources, closest, stored, turn: details }) {
  turn.answer += delta.content ?? "";
  if (finish_reason) {
    // Memory's own replies are not stored, and one of them confirms a deletion.
    if (!stored) dropCopies();
    Object.assign(turn, { status: "answered", sources, closest, stored, cut_off: finish_reason === "length" });
    state.replies.set(turn.id, { details, sources });
  }
  follow(turn);
}

export const stop = (session) => controllers.get(session)?.abort();

export function discard(turn) {
  const work = workIn(state.session);
  work.pending = work.pending.filter((other) => other !== turn);
  changed();
  focusQuestion();
}

/** Moves the question back into the box, above whatever is being typed there. */
export function edit(turn) {
  const work = workIn(state.session);
  work.draft = [turn.question, work.draft].filter(Boolean).join("\n");
  discard(turn);
}

/** Takes up what this tab kept. A reload ends every answer that was under way. */
export function resume(work) {
  state.work = new Map(work);
  for (const turn of [...state.work.values()].flatMap(({ pending }) => pending)) {
    if (turn.status === "answering") Object.assign(turn, { status: "failed", ...api.BROKEN_OFF });
    follow(turn);
  }
}
