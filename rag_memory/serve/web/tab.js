// What this tab keeps across reloads: the key, its user's name, and their unsent work.

const SAVED = `rag-memory ${location.pathname}`;
// Changes at each sign-out, in storage that all tabs share. So it also reaches a tab that was asleep or closed.
const SIGN_OUT = `rag-memory sign-out ${location.pathname}`;

const lastSignOut = localStorage.getItem(SIGN_OUT);
const found = JSON.parse(sessionStorage.getItem(SAVED));
export const saved = found?.lastSignOut === lastSignOut ? found : { lastSignOut };
let leaving = false;

export function save(changes) {
  Object.assign(saved, changes);
  try {
    if (!leaving) sessionStorage.setItem(SAVED, JSON.stringify(saved));
  } catch (error) {
    // Such a draft is far over the limit for a question, and the page still has it.
    if (error.name !== "QuotaExceededError") throw error;
  }
}

function restart() {
  leaving = true;
  document.documentElement.hidden = true;
  location.reload();
}

/** The user's work stays, in case they come back with a new key. */
export function dropRefusedKey() {
  if (leaving) return;
  save({ key: null, refused: true });
  restart();
}

export function signOut() {
  localStorage.setItem(SIGN_OUT, `${Date.now()} ${Math.random()}`);
  leaveIfSignedOut();
}

function leaveIfSignedOut() {
  if (leaving || localStorage.getItem(SIGN_OUT) === lastSignOut) return;
  sessionStorage.removeItem(SAVED);
  history.replaceState(null, "", location.pathname);
  restart();
}

save({});
addEventListener("storage", leaveIfSignedOut);
addEventListener("pageshow", ({ persisted }) => {
  leaveIfSignedOut();
  // Back has revived an earlier page whole. Since then, this tab may have had other work or another user.
  if (persisted) restart();
});
