// What the dialog holds, as its title and then its content.

import { eraseTurn, searchMemory } from "../dialogs.js";
import { button, h, languageOf, quiet } from "../dom.js";
import { narrowing, state } from "../model.js";
import { showMoreDocuments } from "../sessions.js";
import { markupView } from "./markup.js";
import { counted, dated } from "./wording.js";

export const dialogView = (dialog) => ({ passage, documents, memory })[dialog.kind](dialog);

function passage({ label, text, tree, loaded }) {
  if (!text) return [label, quiet("This passage has since been changed, moved or removed.")];
  return [label, loaded ? markupView("passage", text, tree) : quiet("Loading…")];
}

function documents() {
  const { data, total, has_more } = state.documents;
  const rows = data.map((file) => h("li", {}, h("span", {}, file.source), h("small", {}, file.metadata.modified)));
  const where = narrowing().join(", ");
  return [
    counted(total, "document") + (where && ` in ${where}`),
    h("ul", { className: "rows" }, ...rows),
    has_more && button("Show more", showMoreDocuments),
  ];
}

function memory({ requests, found }) {
  const onsubmit = (event) => {
    event.preventDefault();
    searchMemory(event.target.elements.query.value);
  };
  const box = h("input", { name: "query", type: "search", ariaLabel: "Search your messages", autofocus: true });
  return [
    "What is remembered",
    h("h3", {}, "Standing requests"),
    requests && remembered(requests, "None. One such as “Always answer in bullet points” holds in every session."),
    h("h3", {}, "Messages, from all your sessions"),
    h("form", { onsubmit, autocomplete: "off" }, box, h("button", {}, "Search")),
    found && remembered(found, "No message matches."),
  ];
}

function remembered(messages, ifNone) {
  const row = ({ turn, role, name, time, text }) => {
    const speaker = name ?? (role === "user" ? "You" : "Assistant");
    const said = h("span", { lang: languageOf(text) }, h("small", {}, `${speaker} · ${dated(time)}`), text);
    return h("li", {}, said, button("Erase", () => eraseTurn(turn, text)));
  };
  return messages.length ? h("ul", { className: "rows" }, ...messages.map(row)) : quiet(ifNone);
}
