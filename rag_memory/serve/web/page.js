// The page's state and its controls. The open session's id is the address's fragment.

import * as api from "./api.js";
import { byId, element, fillTurn, showDetails } from "./render.js";

const [turns, question, scroller] = ["turns", "question", "scroller"].map(byId);
const toggles = document.querySelectorAll(".toggle");
const sessionPath = (id) => `sessions/${encodeURIComponent(id)}`;
const addressOf = (id) => `#${new URLSearchParams({ session: id })}`;

let session;
let answering = null;

/** Wraps a handler, so that its failure is shown. */
const reporting = (work) => async (...given) => {
  byId("error").textContent = "";
  try {
    await work(...given);
  } catch (error) {
    if (error.name === "AbortError") return;
    byId("error").textContent = error instanceof TypeError ? "The server cannot be reached. Try again." : error.message;
  }
};

function openPanel(chosen) {
  for (const toggle of toggles) toggle.ariaExpanded = toggle === chosen;
}

async function listSessions(offset = 0) {
  const { data, has_more } = await api.get(`sessions?offset=${offset}`);
  if (!offset) byId("sessions").replaceChildren();
  byId("sessions").append(...data.map(sessionItem));
  byId("more-sessions").hidden = !has_more;
}

function sessionItem({ id, title }) {
  const onclick = reporting(async () => {
    if (!confirm(`Delete “${title}”?`)) return;
    await api.remove(sessionPath(id));
    await (id === session ? startSession() : listSessions());
  });
  const link = { href: addressOf(id), ariaCurrent: id === session ? "page" : null, onclick: () => openPanel(null) };
  const remove = element("button", { ariaLabel: `Delete ${title}`, onclick }, "×");
  return element("li", {}, element("a", link, title || id), remove);
}

async function showEarlierTurns(before) {
  const asked = session;
  const { data, has_more } = await api.get(sessionPath(asked) + (before ? `?before=${before}` : ""));
  if (asked !== session) return;
  turns.prepend(...data.map((turn) => fillTurn(element("article"), turn)));
  const onclick = reporting(() => showEarlierTurns(data[0].number));
  Object.assign(byId("more-turns"), { hidden: !has_more, onclick });
}

async function openSession() {
  const stored = new URLSearchParams(location.hash.slice(1)).get("session");
  // crypto.randomUUID is missing where the page comes over plain HTTP.
  session = stored ?? [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");
  answering?.abort();
  turns.replaceChildren();
  byId("more-turns").hidden = true;
  showDetails(null);
  openPanel(null);
  await Promise.all([listSessions(), stored && showEarlierTurns()]);
  scroller.scrollTop = scroller.scrollHeight;
}

async function startSession() {
  history.pushState(null, "", location.pathname);
  await openSession();
  question.focus();
}

function setAnswering(controller) {
  answering = controller;
  byId("send").hidden = Boolean(controller);
  byId("stop").hidden = !controller;
  // Screen readers wait for the whole answer.
  turns.ariaBusy = Boolean(controller);
}

async function send(event) {
  event.preventDefault();
  const turn = { question: question.value.trim(), answer: "" };
  if (answering || !turn.question) return;
  const article = turns.appendChild(fillTurn(element("article"), turn));
  question.value = "";
  question.focus();
  scroller.scrollTop = scroller.scrollHeight;
  setAnswering(new AbortController());
  try {
    for await (const chunk of api.ask(turn.question, session, answering.signal)) {
      const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
      turn.answer += chunk.choices[0].delta.content ?? "";
      fillTurn(article, { ...turn, sources: chunk.sources });
      if (chunk.turn) showDetails(chunk.turn);
      if (following) scroller.scrollTop = scroller.scrollHeight;
    }
  } catch (error) {
    // An unfinished turn is not stored, so the page does not keep it either.
    article.remove();
    question.value ||= turn.question;
    throw error;
  } finally {
    setAnswering(null);
  }
  history.replaceState(null, "", addressOf(session));
  await listSessions();
}

question.onkeydown = (event) => {
  // An input method uses Enter to settle its text. Safari ends the composition first, and only keyCode tells.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("composer").onsubmit = reporting(send);
byId("stop").onclick = () => answering?.abort();
byId("new-session").onclick = reporting(startSession);
byId("more-sessions").onclick = reporting(() => listSessions(byId("sessions").childElementCount));
byId("forget-key").onclick = () => {
  api.forgetKey();
  location.replace(location.pathname);
};
for (const toggle of toggles) toggle.onclick = () => openPanel(toggle.ariaExpanded === "true" ? null : toggle);
addEventListener("keydown", (event) => event.key === "Escape" && openPanel(null));
addEventListener("hashchange", reporting(openSession));

reporting(async () => {
  const model = (await api.get("models")).data[0].answers_with;
  byId("mode").textContent = model ? `Answers by ${model}` : "No chat model: answers are quotations";
  byId("forget-key").hidden = !api.hasKey();
  await openSession();
})();
