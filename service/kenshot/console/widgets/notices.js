// Short messages at the foot of the page.

import { button, h } from "./dom.js";

const SECONDS_SHOWN = 4;
const tray = document.querySelector("#notices");

export function notify(text) {
  const notice = post(h("div", { class: "notice" }, h("span", {}, text)));
  setTimeout(() => notice.remove(), SECONDS_SHOWN * 1000);
}

/** Stays until it is dismissed, or the next message comes. */
export function complain(text) {
  const dismiss = button("Dismiss", () => notice.remove(), { class: "quiet" });
  const notice = post(
    h("div", { class: "notice bad", role: "alert" }, h("span", {}, text), dismiss),
  );
}

function post(notice) {
  tray.replaceChildren(notice);
  // Shown anew, so that it lies above any dialog.
  tray.togglePopover(false);
  tray.togglePopover(true);
  return notice;
}
