// Shows the page that the address names: #/ or #/EPISODE/TAB.

import { Episode } from "./client/episode.js";
import { forgetKey } from "./client/key.js";
import { episodePage } from "./views/episode.js";
import { homePage } from "./views/home.js";
import { h } from "./widgets/dom.js";
import { complain } from "./widgets/notices.js";

const main = document.querySelector("main");
let current = { id: null };

async function route() {
  const [, id = "", tab = "tag"] = location.hash.split("/");
  if (id !== current.id) {
    current.leaving?.abort();
    const leaving = new AbortController();
    current = { id, leaving, page: load(id, leaving.signal) };
  }
  const wanted = current;
  const page = await wanted.page;
  if (wanted !== current) return;
  page.show?.(tab);
  if (page.element.isConnected) return;
  document.title = id ? `${id} · Kenshot` : "Kenshot";
  main.replaceChildren(page.element);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function load(id, signal) {
  try {
    return id ? episodePage(await Episode.open(id, signal)) : await homePage();
  } catch (error) {
    const back = h("a", { href: "./" }, "Back to the episodes");
    const element = h("div", { class: "blank" }, h("h1", {}, "That did not work"));
    element.append(h("p", { role: "alert" }, error.message), back);
    return { element };
  }
}

// Handlers let their failures rise, so that each is told in the same way.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") event.preventDefault();
  else complain(event.reason?.message ?? String(event.reason));
});
// A file dropped beside its target would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
document.querySelector("#forget-key").addEventListener("click", forgetKey);
addEventListener("hashchange", route);
route();
