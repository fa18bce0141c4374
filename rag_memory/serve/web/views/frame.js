// Shows the whole state.

import { button, byId, h, patch } from "../dom.js";
import { answering, narrowing, retryLoads, shownTurns, state, workIn } from "../model.js";
import { saved } from "../tab.js";
import { detailsView } from "./details.js";
import { dialogView } from "./dialog.js";
import { sessionRows } from "./sessions.js";
import { turnView } from "./turn.js";
import { counted } from "./wording.js";

const NAMED_DOCUMENTS = 8;
const INGEST = "python -m ingest PATH";
const NEAR_THE_END_PIXELS = 60;

const show = (id, visible) => (byId(id).hidden = !visible);

export function render() {
  const { user, keyHint } = state;
  const keyIsNew = keyHint && byId("sign-in").hidden;
  patch(byId("problems"), state.dialog ? [] : problems());
  show("starting", !user && !keyHint);
  show("sign-in", keyHint);
  patch(byId("key-hint"), [keyHint]);
  if (keyIsNew) byId("key").focus();
  document.body.classList.toggle("signed-in", Boolean(user));
  if (!user) return;

  patch(byId("mode"), [user.model ? `Answers by ${user.model}` : "No chat model: answers are quotations"]);
  patch(byId("user"), [user.name]);
  show("account", saved.key);
  for (const panel of ["sessions", "details"]) byId(`show-${panel}`).ariaExpanded = state.panel === panel;
  patch(byId("sessions"), sessionRows());
  show("more-sessions", state.sessions.has_more);
  patch(byId("details"), detailsView());
  keepingPlace(renderConversation);
  renderDialog();
}

function problems() {
  const failed = [...state.problems.values()];
  const messages = [...new Set(failed.map(({ message }) => message))].join(" ");
  const label = failed.some(({ retry }) => retry) ? "Retry" : "Close";
  return messages ? [h("p", {}, messages), button(label, retryLoads)] : [];
}

let last = {};

/** Follows a growing answer for a reader who is at the end, and holds the view still when earlier turns arrive. */
function keepingPlace(update) {
  const scroller = byId("scroller");
  const below = scroller.scrollHeight - scroller.scrollTop;
  const wasAtEnd = below - scroller.clientHeight < NEAR_THE_END_PIXELS;
  update();
  const now = { session: state.session, first: shownTurns()[0]?.id, asking: answering() };
  const isNew = now.session !== last.session || (now.asking && now.asking !== last.asking);
  if (!now.first) scroller.scrollTop = 0;
  else if (isNew || !last.first) scroller.scrollTop = scroller.scrollHeight;
  else if (now.first !== last.first) scroller.scrollTop = scroller.scrollHeight - below;
  else if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
  last = now;
}

function renderConversation() {
  const turns = shownTurns();
  patch(byId("turns"), turns.map(turnView));
  // Screen readers wait for the whole answer.
  byId("turns").ariaBusy = Boolean(answering());
  show("more-turns", state.turns?.has_more);
  show("loading", !state.turns);
  show("welcome", state.turns && !turns.length);
  patch(byId("loaded"), loadedDocuments());

  const { draft } = workIn(state.session);
  if (byId("question").value !== draft) byId("question").value = draft;
  byId("send").ariaDisabled = Boolean(answering());
  show("stop", answering());
  show("scope", state.documents);
  patch(byId("show-documents"), [counted(state.documents?.total ?? 0, "document")]);
  patch(byId("folder"), folderOptions());
}

function loadedDocuments() {
  if (!state.documents) return [];
  const { data, total } = state.documents;
  if (!total && narrowing().length) return [h("p", {}, "There are no documents in this folder. Choose another below.")];
  if (!total) return [h("p", {}, "There are no documents to search. Add some with ", h("code", {}, INGEST))];
  const names = data.slice(0, NAMED_DOCUMENTS).map(({ source }) => h("li", {}, source));
  const more = total > names.length && h("li", {}, `and ${(total - names.length).toLocaleString()} more`);
  return [h("p", {}, `Answers come from ${counted(total, "document")}:`), h("ul", {}, ...names, more)];
}

function folderOptions() {
  const chosen = JSON.stringify(narrowing());
  const values = new Set(["[]", ...state.folders.map((folder) => JSON.stringify([folder])), chosen]);
  const label = (value) => JSON.parse(value).join(", ") || "All folders";
  return [...values].map((value) => h("option", { value, selected: value === chosen }, label(value)));
}

function renderDialog() {
  const dialog = byId("dialog");
  const [title, ...content] = state.dialog ? dialogView(state.dialog) : [];
  patch(byId("dialog-title"), [title]);
  patch(byId("dialog-problems"), state.dialog ? problems() : []);
  patch(byId("dialog-content"), content);
  if (!state.dialog) dialog.close();
  else if (!dialog.open && !state.dialog.closing) dialog.showModal();
}
