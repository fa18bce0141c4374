// Finds out who the user is, asking for a key if the server wants one.

import * as api from "./api.js";
import { resume } from "./asking.js";
import { load, state } from "./model.js";
import { openSession } from "./sessions.js";
import { save, saved } from "./tab.js";

export function signIn(key) {
  const get = () => api.get("page/user", { key }).catch(api.instead("invalid_api_key", null));
  load("user", get, (user) => {
    if (user) enter(user, key);
    else if (key) state.keyHint = "That key was not accepted. Try again.";
    else state.keyHint = saved.refused ? "Your key is no longer accepted." : "It is kept until you close this tab.";
  });
}

function enter(user, key) {
  if (state.user) return;
  if (saved.name && saved.name !== user.name) {
    save({ work: [] });
    history.replaceState(null, "", location.pathname);
  }
  save({ key, name: user.name, refused: false });
  Object.assign(state, { user, keyHint: null });
  resume(saved.work);
  openSession();
}
