// Has the server parse answers, and keeps the result as each turn's `tree`. A turn with none is shown as plain text.

import * as api from "./api.js";
import { changed } from "./model.js";

const BATCH = 20;
const PAUSE_MILLISECONDS = 100;

export const answerOf = (turn) => ({ text: turn.answer, cited: turn.sources.map(({ number }) => number) });
const signatureOf = (turn) => JSON.stringify(answerOf(turn));

async function parse(turns) {
  const signatures = turns.map(signatureOf);
  const trees = await api.post("page/answers", { answers: turns.map(answerOf) }).catch(() => []);
  turns.forEach((turn, at) => Object.assign(turn, { tree: trees[at], parsed: signatures[at] }));
}

/** Formats stored turns. Those that say the same as one of the `known` turns take its tree. */
export async function format(turns, known) {
  const trees = new Map(known.map((turn) => [turn.parsed, turn.tree]));
  for (const turn of turns) Object.assign(turn, { tree: trees.get(signatureOf(turn)), parsed: signatureOf(turn) });
  const unknown = turns.filter((turn) => !turn.tree);
  while (unknown.length) await parse(unknown.splice(0, BATCH));
}

const following = new WeakSet();

/** Keeps a growing answer formatted, with one request at a time however fast its words come. */
export async function follow(turn) {
  if (following.has(turn)) return;
  following.add(turn);
  while (turn.parsed !== signatureOf(turn)) {
    await parse([turn]);
    changed();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
  following.delete(turn);
}
