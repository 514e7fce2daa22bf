// Shows the page that the address names: #/ or #/EPISODE/TAB.

import { Episode, abilities } from "./client/episode.js";
import { apiKey, forgetKey } from "./client/http.js";
import { episodePage } from "./views/episode.js";
import { homePage } from "./views/home.js";
import { clearNotices, closeDialogs, complain } from "./widgets/dialogs.js";
import { h } from "./widgets/dom.js";
import { rescueFocus } from "./widgets/focus.js";

const main = document.querySelector("main");
const forget = document.querySelector("#forget-key");
let current = { id: null };

async function route() {
  const [, id = "", tab = ""] = location.hash.split("/");
  closeDialogs();
  if (id !== current.id) {
    clearNotices();
    current.leaving?.abort();
    const leaving = new AbortController();
    current = { id, leaving, page: load(id, leaving.signal) };
  }
  const wanted = current;
  const page = await wanted.page;
  if (wanted !== current) return;
  if (!page.element.isConnected) enter(page, id);
  page.showTab?.(tab);
}

function enter(page, id) {
  document.title = id ? `${id} · Kenshot` : "Kenshot";
  main.replaceChildren(page.element);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function load(id, signal) {
  try {
    const able = await abilities(signal);
    const page = id ? episodePage(await Episode.open(id, signal, able)) : await homePage(able);
    return { ...page, able };
  } catch (error) {
    const back = h("a", { href: "./" }, "Back to the episodes");
    const element = h("div", { class: "blank" }, h("h1", {}, "That did not work"));
    element.append(h("p", { role: "alert" }, error.message), back);
    return { element };
  }
}

/** A page offers what the key may do, so it is built anew for a key that may do something else. */
async function onKeyChange() {
  forget.hidden = false;
  const [before, now] = await Promise.all([current.page, abilities()]);
  if (JSON.stringify(before.able) === JSON.stringify(now)) return;
  current.id = null;
  await route();
}

// Handlers let their failures rise, so that each is told in the same way.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") event.preventDefault();
  else complain(event.reason?.message ?? String(event.reason));
});
// A file dropped beside its target would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
forget.hidden = !apiKey();
forget.addEventListener("click", forgetKey);
addEventListener("keychange", onKeyChange);
rescueFocus(main);
addEventListener("hashchange", route);
route();
