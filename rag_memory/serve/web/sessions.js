// Opens, loads and deletes sessions. The open one's id is in the address's fragment.
// A list is always loaded whole and replaces the last, so no order of clicks and replies can double a row.

import * as api from "./api.js";
import { focusQuestion } from "./dom.js";
import { format } from "./formatting.js";
import { cancelLoad, changed, deleted, load, narrowing, selectedTurn, shownTurns, state, workIn } from "./model.js";

const SESSIONS_A_PAGE = 50;
const TURNS_A_PAGE = 30;
const DOCUMENTS_A_PAGE = 200;

const wanted = { sessions: SESSIONS_A_PAGE, turns: TURNS_A_PAGE, documents: DOCUMENTS_A_PAGE };
const sessionInAddress = () => new URLSearchParams(location.hash.slice(1)).get("session");
export const addressOf = (session) => `#${new URLSearchParams({ session })}`;
// crypto.randomUUID is missing where the page comes over plain HTTP.
export const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("");

export function openSession() {
  const named = sessionInAddress();
  Object.assign(state, { session: named || newId(), selected: null, panel: null });
  state.turns = named ? null : { data: [], has_more: false };
  Object.assign(wanted, { turns: TURNS_A_PAGE, documents: DOCUMENTS_A_PAGE });
  for (const name of ["turns", "details", "deletion"]) cancelLoad(name);
  changed();
  focusQuestion();
  refresh();
  if (!named) loadDocuments();
}

export function startSession() {
  if (location.hash) history.pushState(null, "", location.pathname);
  openSession();
}

/** A new session gets its address once it has something to lose. */
export function keepInAddress() {
  if (!sessionInAddress()) history.replaceState(history.state, "", addressOf(state.session));
}

/** Catches up with new turns, outdated answers, and whatever another tab has done. */
export function refresh() {
  loadSessions();
  if (sessionInAddress()) loadTurns();
}

function loadSessions() {
  load("sessions", () => api.list("sessions", wanted.sessions), (sessions) => (state.sessions = sessions));
}

function loadTurns() {
  const { session } = state;
  const work = workIn(session);
  // New turns must not push out the earliest that is shown.
  const count = Math.max(wanted.turns, shownTurns().length);
  const get = async () => {
    const turns = await api.turnsOf(session, count);
    await format(turns.data, shownTurns());
    return turns;
  };
  load("turns", get, (turns) => {
    const isStored = (turn) => turn.stored || turns.data.some(({ id }) => id === turn.id);
    work.pending = work.pending.filter((turn) => turn.status === "answering" || !isStored(turn));
    if (turns.data.some(({ withheld }) => withheld)) state.replies.clear();
    const isFirst = !state.turns;
    state.turns = turns;
    loadDetails();
    if (isFirst) loadDocuments();
  });
}

function loadDetails() {
  const turn = selectedTurn();
  if (!turn?.number || state.replies.has(turn.id)) return cancelLoad("details");
  const get = () => api.get(`turns/${turn.number}`).catch(api.instead("turn_not_found", null));
  load("details", get, (details) => (state.details = { id: turn.id, details }));
}

export function loadDocuments() {
  if (!state.user.searches) return;
  const query = narrowing().map((path) => ["path", path]);
  // A folder that is gone has no documents.
  const none = api.instead("invalid_input", { data: [], total: 0 });
  const get = () => api.list("documents", wanted.documents, query).catch(none);
  load("documents", get, (documents) => (state.documents = documents));
  load("folders", () => api.get("page/folders"), ({ data }) => (state.folders = data));
}

export function showOlderSessions() {
  wanted.sessions = state.sessions.data.length + SESSIONS_A_PAGE;
  loadSessions();
}

export function showEarlierTurns() {
  wanted.turns = state.turns.data.length + TURNS_A_PAGE;
  loadTurns();
}

export function showMoreDocuments() {
  wanted.documents = state.documents.data.length + DOCUMENTS_A_PAGE;
  loadDocuments();
}

export function showDetails(turn) {
  Object.assign(state, { selected: turn.id, panel: "details" });
  loadDetails();
  changed();
}

export function narrowTo(path) {
  workIn(state.session).path = path;
  keepInAddress();
  loadDocuments();
  changed();
}

/** After a deletion, since earlier replies may repeat what was deleted. */
export function dropCopies() {
  state.replies.clear();
  state.details = null;
  for (const work of state.work.values()) work.pending = work.pending.filter(({ status }) => status !== "answered");
}

export async function deleteSession(session) {
  if (!(await deleted(api.remove(api.sessionPath(session))))) return;
  state.work.delete(session);
  state.sessions.data = state.sessions.data.filter(({ id }) => id !== session);
  dropCopies();
  if (session === state.session) return startSession();
  changed();
  refresh();
}
