// The API key, which is kept for as long as the browser's tab.

import { ask } from "../widgets/dialog.js";

const NAME = `kenshot key ${location.pathname}`;
const forget = document.querySelector("#forget-key");
let asking = null;

export const apiKey = () => sessionStorage.getItem(NAME);

forget.hidden = !apiKey();

/** Resolves to whether a key was given. Requests that are refused together share one question. */
export function askForKey(wasWrong) {
  asking ??= ask({
    title: "This service needs an API key",
    text: wasWrong ? "That key was not accepted." : "It is kept until you close this tab.",
    field: "API key",
    input: { type: "password", pattern: "\\s*[!-~]+\\s*" },
    action: "Continue",
  }).then((key) => {
    asking = null;
    if (key) sessionStorage.setItem(NAME, key);
    forget.hidden = !apiKey();
    return Boolean(key);
  });
  return asking;
}

export function forgetKey() {
  sessionStorage.removeItem(NAME);
  location.reload();
}
