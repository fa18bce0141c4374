// Shows a tree from the server's Markdown parser. Only the tags named here become elements, and none takes an address.

import { copyButton, h, languageOf } from "../dom.js";

const TAGS = "p h1 h2 h3 h4 h5 h6 ul li blockquote code thead tbody tr th td strong em s hr br mark".split(" ");

const textOf = (node) => (node.tag === "cite" ? `[${node.children}]` : (node.children?.map(textOf).join("") ?? node));

/** `cite` shows a citation, given its number. */
export function markupView(className, text, tree, cite) {
  function shown(node) {
    if (typeof node === "string") return node;
    if (node.tag === "cite") return cite(Number(node.children[0]));
    const children = node.children.map(shown);
    if (node.tag === "ol") return h("ol", { start: node.start ?? 1 }, ...children);
    if (node.tag === "table") return h("div", { className: "wide", tabIndex: 0 }, h("table", {}, ...children));
    if (node.tag !== "pre") return h(TAGS.includes(node.tag) ? node.tag : "span", {}, ...children);
    const copy = copyButton("Copy code", textOf(node));
    return h("div", { className: "code" }, copy, h("pre", { tabIndex: 0 }, ...children));
  }
  const content = tree ? tree.children.map(shown) : [h("p", { className: "plain" }, text)];
  return h("div", { className: `markup ${className}`, lang: languageOf(text) }, ...content);
}
