// Calls to the server. Addresses are relative, so the page works under any prefix.

const KEY = `rag-memory key ${location.pathname}`;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);

function askForKey() {
  const dialog = document.getElementById("sign-in");
  const input = document.getElementById("key");
  document.getElementById("key-hint").textContent = hasKey()
    ? "That key was not accepted. Try again."
    : "It is kept until you close this tab.";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      if (input.validity.valid) sessionStorage.setItem(KEY, input.value.trim());
      input.value = "";
      resolve();
    }, { once: true });
  });
}

async function call(path, options) {
  for (;;) {
    const headers = { "content-type": "application/json" };
    if (hasKey()) headers.authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
    const response = await fetch(`v1/${path}`, { ...options, headers });
    if (response.ok) return response;
    if (response.status !== 401) {
      const body = await response.json().catch(() => ({}));
      throw new Error(body.error?.message ?? `The server answered ${response.status}. Try again.`);
    }
    await askForKey();
  }
}

export const get = async (path) => (await call(path)).json();
export const remove = (path) => call(path, { method: "DELETE" });

/** Yields the chunks of an answer. It ends without an error only when the turn is stored. */
export async function* ask(question, session, signal) {
  const body = JSON.stringify({ messages: [{ role: "user", content: question }], session_id: session, stream: true });
  const response = await call("chat/completions", { method: "POST", body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const events = (unfinished + read.value).split("\n\n");
    unfinished = events.pop();
    for (const event of events) {
      if (event === "data: [DONE]") return;
      const chunk = JSON.parse(event.slice("data: ".length));
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
  throw new Error("The answer broke off. Ask again.");
}
