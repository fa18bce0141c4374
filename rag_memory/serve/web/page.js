// Connects the page's fixed controls, and starts it. model.js holds its state, and views/ shows that.

import { send, stop, typeDraft } from "./asking.js";
import { closeDialog, openDocuments, openMemory } from "./dialogs.js";
import { byId, focusQuestion } from "./dom.js";
import { changed, onChange, retryLoads, state } from "./model.js";
import * as sessions from "./sessions.js";
import { signIn } from "./signin.js";
import { saved, signOut } from "./tab.js";
import { render } from "./views/frame.js";

function onSubmit(id, handler) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    handler();
  };
}

function showPanel(panel) {
  state.panel = panel;
  changed();
}

onSubmit("sign-in", () => {
  signIn(byId("key").value.trim());
  byId("key").value = "";
});
byId("sign-out").onclick = signOut;

onSubmit("composer", () => {
  send();
  focusQuestion();
});
byId("question").oninput = ({ target }) => typeDraft(target.value);
byId("question").onkeydown = (event) => {
  // An input method uses Enter to settle its text. Safari ends the composition first, and only keyCode tells.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  send();
};
byId("stop").onclick = () => {
  stop(state.session);
  focusQuestion();
};
byId("folder").onchange = ({ target }) => sessions.narrowTo(JSON.parse(target.value));

byId("new-session").onclick = sessions.startSession;
byId("more-sessions").onclick = sessions.showOlderSessions;
byId("more-turns").onclick = sessions.showEarlierTurns;
byId("show-documents").onclick = openDocuments;
byId("show-memory").onclick = openMemory;
for (const panel of ["sessions", "details"]) {
  byId(`show-${panel}`).onclick = () => showPanel(state.panel === panel ? null : panel);
}

const dialog = byId("dialog");
byId("close-dialog").onclick = closeDialog;
// The dialog's content covers it, so only the backdrop is its own. A double click on a citation also ends there.
dialog.onmousedown = (event) => event.target === dialog && event.detail < 2 && closeDialog();
// A browser lets a page hold back only the first Escape.
dialog.onclose = () => dialog.open || closeDialog();
dialog.oncancel = (event) => {
  event.preventDefault();
  closeDialog();
};

addEventListener("keydown", (event) => event.key === "Escape" && !state.dialog && state.panel && showPanel(null));
addEventListener("hashchange", () => state.user && sessions.openSession());
addEventListener("online", retryLoads);
addEventListener("focus", () => {
  if (!state.user) return;
  sessions.refresh();
  sessions.loadDocuments();
});

onChange(render);
signIn(saved.key);
