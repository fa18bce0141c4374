// Brings the DOM in line with a description of it. Text only ever becomes text nodes, so nothing in it can run or load.

export const byId = (id) => document.getElementById(id);

/** Describes an element. In a list whose items come and go, each has a `key`. A child that is false shows nothing. */
export const h = (tag, properties, ...children) => ({ tag, properties, children });

export const button = (label, onclick, properties) => h("button", { type: "button", onclick, ...properties }, label);
export const quiet = (text) => h("p", { className: "quiet" }, text);

/** For a control that removes itself: the second half of a double click would land on whatever takes its place. */
export const onSingleClick = (handler) => (event) => event.detail < 2 && handler(event);

/** The tag picks the right glyphs, and a screen reader's voice. */
export const languageOf = (text) => (/[\u3040-\u30ff]/.test(text) ? "ja" : /\p{Script=Han}/u.test(text) ? "zh" : "en");

/** Changes only what differs, so that the selection, the focus and scroll positions stay. */
export function patch(parent, wanted) {
  const keys = new Set(wanted.map((item) => item?.properties?.key));
  const keyed = new Map();
  for (const node of [...parent.children].filter((child) => child.key !== undefined)) {
    if (keys.has(node.key)) keyed.set(node.key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const item of wanted) {
    const key = item?.properties?.key;
    const old = key === undefined ? (next?.key === undefined ? next : null) : keyed.get(key);
    const node = item?.tag ? patchElement(old, item) : patchText(old, item === 0 ? "0" : String(item || ""));
    if (old && old === next) next = next.nextSibling;
    if (node.parentNode !== parent || node.nextSibling !== next) parent.insertBefore(node, next);
    if (old !== node) old?.remove();
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

function patchElement(old, { tag, properties, children }) {
  const shape = [tag, ...Object.keys(properties)].join();
  const node = old?.shape === shape ? old : Object.assign(document.createElement(tag), { shape });
  for (const [name, value] of Object.entries(properties)) if (node[name] !== value) node[name] = value;
  patch(node, children);
  return node;
}

function patchText(old, text) {
  if (!(old instanceof Text)) return new Text(text);
  const before = old.data;
  if (before === text) return old;
  let same = 0;
  while (before[same] === text[same]) same++;
  old.replaceData(same, before.length - same, text.slice(same));
  return old;
}

export function copyButton(label, text) {
  const onclick = async ({ currentTarget }) => {
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else copyOverPlainHttp(text);
    currentTarget.classList.add("copied");
    setTimeout(() => currentTarget.classList.remove("copied"), 1500);
  };
  return button("Copy", onclick, { ariaLabel: label });
}

function copyOverPlainHttp(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

/** Not on a touch screen, where the keyboard would then cover what the user came to read. */
export function focusQuestion() {
  if (!matchMedia("(pointer: coarse)").matches) byId("question").focus();
}
