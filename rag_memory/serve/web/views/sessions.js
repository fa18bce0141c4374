// The list of sessions: those that only this tab has, then the stored ones.

import { stop } from "../asking.js";
import { button, h } from "../dom.js";
import { state } from "../model.js";
import { addressOf, deleteSession, openSession } from "../sessions.js";
import { counted, dated } from "./wording.js";

const TITLE_CHARACTERS = 80;
const STATUSES = { answering: "Answering…", stopped: "Stopped", failed: "Not answered" };

export function sessionRows() {
  const stored = new Map(state.sessions.data.map((session) => [session.id, session]));
  const unsent = [...state.work]
    .filter(([id, { draft, pending }]) => !stored.has(id) && (pending.length || (draft.trim() && id !== state.session)))
    .map(([id, { draft, pending }]) => ({ id, title: (pending[0]?.question ?? draft).slice(0, TITLE_CHARACTERS) }));
  return [...unsent.reverse(), ...stored.values()].map(row);
}

function row({ id, title, turns, updated }) {
  const work = state.work.get(id);
  const isOpen = id === state.session;
  const status = STATUSES[work?.pending.at(-1)?.status] ?? (!isOpen && work?.draft.trim() && "Draft");
  const facts = [updated && dated(updated), status || (turns && counted(turns, "turn"))].filter(Boolean).join(" · ");
  const remove = () => {
    if (!confirm(`Delete “${title || id}”?`)) return;
    stop(id);
    deleteSession(id);
  };
  // A link to the present address fires no hashchange.
  const link = { href: addressOf(id), ariaCurrent: isOpen ? "page" : null, onclick: isOpen ? openSession : null };
  return h(
    "li",
    { key: id },
    h("a", link, h("span", {}, title || id), " ", h("small", {}, facts)),
    button("×", remove, { ariaLabel: `Delete ${title || id}` }),
  );
}
