// Builds what the page shows. Text only ever becomes text nodes, so nothing in it can run or load.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The tag picks Chinese glyphs, and a screen reader's voice.
export const languageOf = (text) => (/\p{Script=Han}/u.test(text) ? "zh" : "en");

const MARKUP = /```[^\n`]*\n(?<block>[^]*?)\n?(?:```|$)|`(?<code>[^`\n]+)`|\*\*(?<bold>[^*\n]+)\*\*|\[(?<number>\d+)\]/g;

function* formatted(text, sources) {
  let at = 0;
  for (const found of text.matchAll(MARKUP)) {
    const { block, code, bold, number } = found.groups;
    const source = sources.find((candidate) => String(candidate.number) === number);
    yield text.slice(at, found.index);
    if (block !== undefined) yield element("pre", {}, block);
    else if (code) yield element("code", {}, code);
    else if (bold) yield element("strong", {}, ...formatted(bold, sources));
    else if (source) yield opener(source, { className: "mark", ariaLabel: `Source ${number}` }, number);
    else yield found[0];
    at = found.index + found[0].length;
  }
  yield text.slice(at);
}

function opener(source, properties, ...children) {
  const onclick = () => {
    const text = source.text ?? "This passage has since been changed, moved or removed.";
    byId("passage-label").textContent = source.label;
    Object.assign(byId("passage-text"), { textContent: text, lang: languageOf(text) });
    byId("passage").showModal();
  };
  return element("button", { ...properties, onclick }, ...children);
}

export function fillTurn(article, { question, answer, sources = [], outdated }) {
  const listed = sources.map((source) =>
    element("li", {}, opener(source, {}, element("span", { className: "mark" }, source.number), source.label)),
  );
  article.replaceChildren(
    element("p", { className: "question", lang: languageOf(question) }, question),
    element("div", { className: "answer", lang: languageOf(answer) }, ...formatted(answer, sources)),
    element("ul", { className: "sources", ariaLabel: "Sources", hidden: !listed.length }, ...listed),
    element("p", { className: "notice" }, outdated ? "The documents have changed since this answer." : ""),
  );
  return article;
}

export function showDetails(turn) {
  byId("details").hidden = !turn;
  byId("no-details").hidden = Boolean(turn);
  if (!turn) return;
  byId("searched").textContent = turn.standalone_question;
  byId("withheld").textContent = turn.withheld ? `Earlier answers left out as outdated: ${turn.withheld}` : "";
  byId("memory").replaceChildren(...turn.memory.map(remembered));
  if (!turn.memory.length) byId("memory").append(element("li", {}, "Nothing was remembered."));
  byId("usage").replaceChildren(
    ...Object.entries(turn.usage).map(([step, used]) => {
      const figures = [used.input_tokens, used.output_tokens, used.seconds.toFixed(2)];
      return element("tr", {}, element("th", { scope: "row" }, step), ...figures.map((n) => element("td", {}, n)));
    }),
  );
}

function remembered({ role, content }) {
  const [, label = role, text = content] = content.match(/^<(\w+)>\n([^]*)\n<\/\1>$/) ?? [];
  return element("li", {}, element("b", {}, label), text);
}
