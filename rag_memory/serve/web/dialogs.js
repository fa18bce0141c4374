// Opens and closes the dialog. It has its own entry in the history, so that Back closes it.

import * as api from "./api.js";
import { byId, focusQuestion } from "./dom.js";
import { answerOf } from "./formatting.js";
import { cancelLoad, changed, deleted, load, state } from "./model.js";
import { dropCopies, loadDocuments, refresh } from "./sessions.js";

function open(dialog) {
  if (state.dialog) return;
  history.pushState(null, "");
  state.dialog = { ...dialog, byKeyboard: document.activeElement.matches(":focus-visible") };
  changed();
}

export function closeDialog() {
  if (!state.dialog || state.dialog.closing) return;
  state.dialog.closing = true;
  history.back();
}

addEventListener("popstate", () => {
  if (!state.dialog) return;
  const { byKeyboard } = state.dialog;
  state.dialog = null;
  cancelLoad("dialog");
  changed();
  // The browser returns the focus to the control that opened it, which is where a keyboard's user expects it.
  if (!byKeyboard) focusQuestion();
});

export function openDocuments() {
  open({ kind: "documents" });
  loadDocuments();
}

/** Opens a turn's source or search result, with the words that it drew on marked and in view. */
export async function openPassage(turn, { number, label, text, excerpt }) {
  if (!turn.outdated) text ??= state.replies.get(turn.id)?.sources.find((each) => each.number === number)?.text;
  open({ kind: "passage", label, text });
  if (!text) return;
  const answer = excerpt === undefined ? answerOf(turn) : { text: excerpt };
  const get = () => api.post("page/passage", { text, answer, number }).catch(() => null);
  await load("dialog", get, (tree) => Object.assign(state.dialog, { tree, loaded: true }));
  byId("dialog").querySelector("mark")?.scrollIntoView({ block: "center", inline: "nearest" });
}

export function openMemory() {
  open({ kind: "memory" });
  searchMemory("");
}

export function searchMemory(query) {
  const search = `memory/messages?${new URLSearchParams({ q: query, limit: 20 })}`;
  const get = () => Promise.all([api.get("memory/requests"), query.trim() && api.get(search)]);
  const apply = ([{ data: requests }, { data: found }]) => Object.assign(state.dialog, { query, requests, found });
  load("dialog", get, apply);
}

export async function eraseTurn(number, text) {
  if (!confirm(`Erase this turn, with its question and its answer?\n\n${text.slice(0, 300)}`)) return;
  if (!(await deleted(api.remove(`memory/turns/${number}`)))) return;
  dropCopies();
  refresh();
  if (state.dialog?.kind === "memory") searchMemory(state.dialog.query);
  else focusQuestion();
}
