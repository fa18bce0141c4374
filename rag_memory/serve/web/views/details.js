// How the selected turn came about.

import { h, quiet } from "../dom.js";
import { pathOf, selectedTurn, state } from "../model.js";
import { dated } from "./wording.js";

const UNKEPT_REWRITE = "A rewrite of the question. It can repeat earlier turns, so it is not stored.";

const section = (title, ...content) => h("section", {}, h("h2", {}, title), ...content);

export function detailsView() {
  const turn = selectedTurn();
  if (!turn) return [quiet("After an answer, this shows what was read and remembered, and the tokens used.")];
  const { details } = state.replies.get(turn.id) ?? (state.details?.id === turn.id ? state.details : {});
  const path = pathOf(turn).join(", ");
  const asked = section("Asked", h("p", { className: "clipped" }, turn.question), quiet(turn.time && dated(turn.time)));
  if (!details) return [asked, details === null && quiet("No details were kept of this turn.")];
  const { standalone_question, passages, remembered, withheld, usage } = details;
  return [
    asked,
    standalone_question !== turn.question && section("Searched for", standalone_question ?? quiet(UNKEPT_REWRITE)),
    path && section("Only in", path),
    passages.length > 0 && section("Passages read", h("ol", {}, ...passages.map((label) => h("li", {}, label)))),
    section(
      "Memory",
      withheld > 0 && h("p", { className: "notice" }, `Earlier answers left out as outdated: ${withheld}`),
      h("ol", {}, ...remembered.map(({ label, text }) => h("li", {}, h("b", {}, label), text))),
      !remembered.length && quiet("Nothing was remembered."),
    ),
    section("Tokens and time", usageTable(usage)),
  ];
}

function usageTable(usage) {
  const head = h("tr", {}, ...["Step", "In", "Out", "Seconds"].map((name) => h("th", {}, name)));
  const rows = Object.entries(usage).map(([step, used]) => {
    const figures = [used.input_tokens, used.output_tokens, used.seconds.toFixed(2)];
    return h("tr", {}, h("th", { scope: "row" }, step), ...figures.map((figure) => h("td", {}, figure)));
  });
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...rows));
}
