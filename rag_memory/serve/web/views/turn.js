// A question with its answer, its sources or search results, and what can be done with it.

import { ask, discard, edit } from "../asking.js";
import { eraseTurn, openPassage } from "../dialogs.js";
import { button, copyButton, h, languageOf, onSingleClick } from "../dom.js";
import { answering, state } from "../model.js";
import { showDetails } from "../sessions.js";
import { markupView } from "./markup.js";

export function turnView(turn) {
  const { id, question, answer, tree, sources, closest = [], status = "answered" } = turn;
  const cite = (number) => {
    const source = sources.find((each) => each.number === number);
    if (!source) return `[${number}]`;
    return button(`[${number}]`, () => openPassage(turn, source), { className: "mark", ariaLabel: `Source ${number}` });
  };
  return h(
    "article",
    { key: id, className: id === state.selected ? `${status} selected` : status },
    question && h("p", { className: "question", lang: languageOf(question) }, question),
    markupView("answer", answer, tree, cite),
    list("sources", "Sources", sources.map((source) => sourceRow(turn, source))),
    list("results", "Closest passages", closest.map((result) => resultRow(turn, result))),
    status === "failed" && h("p", { className: "notice", role: "alert" }, turn.message),
    h("p", { className: "notice" }, notices(turn).filter(Boolean).join(" ")),
    status !== "answering" && h("div", { className: "actions" }, ...actions(turn, status)),
  );
}

const list = (className, ariaLabel, rows) => rows.length > 0 && h("ul", { className, ariaLabel }, ...rows);

function sourceRow(turn, source) {
  const mark = source.number > 0 && h("span", { className: "mark" }, `[${source.number}]`);
  return h("li", {}, h("button", { onclick: () => openPassage(turn, source) }, mark, " ", source.label));
}

function resultRow(turn, result) {
  const excerpt = h("span", { lang: languageOf(result.excerpt) }, result.excerpt);
  return h("li", {}, h("button", { onclick: () => openPassage(turn, result) }, h("b", {}, result.label), " ", excerpt));
}

const notices = (turn) => [
  turn.status === "stopped" && "Stopped. Only this tab keeps this turn, and it is not remembered.",
  turn.cut_off && "The answer stops here, at the model's token limit.",
  turn.outdated && "The documents have changed since this answer.",
  turn.withheld && "This answer is hidden, since it drew on a document that you may no longer read.",
];

function actions(turn, status) {
  const cited = turn.sources.map(({ number, label }) => `\n${number ? `[${number}] ` : ""}${label}`).join("");
  const copy = turn.answer && copyButton("Copy answer", turn.answer + (cited && `\n${cited}`));
  if (status === "answered") {
    const erase = turn.number && button("Erase", () => eraseTurn(turn.number, turn.question || turn.answer));
    return [copy, button("Details", () => showDetails(turn), { ariaLabel: "Details of this turn" }), erase];
  }
  const again = button("Ask again", onSingleClick(() => ask(turn)), { ariaDisabled: String(Boolean(answering())) });
  return [
    (status === "stopped" || turn.retryable) && again,
    button("Edit", onSingleClick(() => edit(turn))),
    copy,
    button("Discard", onSingleClick(() => discard(turn))),
  ];
}
