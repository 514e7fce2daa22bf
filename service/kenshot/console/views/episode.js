// An episode's page: its heading and its tabs.

import { confirm } from "../widgets/dialog.js";
import { button, h } from "../widgets/dom.js";
import { count, percent } from "../widgets/words.js";
import { showCode } from "./code.js";
import { reportTab } from "./report.js";
import { resultsTab } from "./results.js";
import { supportsTab } from "./supports.js";

const DOWNLOAD_SECONDS = 60;

export function episodePage(episode) {
  const tab = (name, title, panel) => {
    return { name, panel, link: h("a", { href: `#/${episode.id}/${name}` }, title) };
  };
  const tabs = [
    tab("tag", "Tag pictures", resultsTab(episode)),
    tab("examples", "Examples", supportsTab(episode)),
    tab("report", "Report", reportTab(episode)),
  ];
  const facts = h("p", { class: "muted" });
  episode.watch(["supports"], () => (facts.textContent = describe(episode)));

  const element = h(
    "div",
    {},
    h(
      "header",
      { class: "heading" },
      h("div", {}, h("h1", {}, episode.id), facts),
      h(
        "div",
        { class: "row" },
        button("Show as code", () => showCode(episode)),
        button("Export", () => download(episode)),
        button("Delete", () => remove(episode)),
      ),
    ),
    h(
      "nav",
      { class: "tabs", "aria-label": "Episode" },
      tabs.map(({ link }) => link),
    ),
    tabs.map(({ panel }) => panel),
  );

  function show(name) {
    const chosen = tabs.find((each) => each.name === name) ?? tabs[0];
    for (const each of tabs) {
      each.panel.hidden = each !== chosen;
      each.link.ariaCurrent = each === chosen ? "page" : null;
    }
  }

  return { element, show };
}

function describe({ labels, supports, saved: { crop, expires_at } }) {
  const [, , width, height] = crop?.split(",") ?? [];
  const facts = [
    count(labels.length, "label"),
    count(supports.size, "example"),
    crop && `cropped to ${percent(width)} × ${percent(height)}`,
    expires_at && `expires ${new Date(expires_at).toLocaleString()}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

async function download(episode) {
  const href = URL.createObjectURL(await episode.export());
  h("a", { href, download: `${episode.id}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_SECONDS * 1000);
}

async function remove(episode) {
  const warning = `This deletes its ${count(episode.supports.size, "example")}, and cannot be undone.`;
  if (!(await confirm(`Delete “${episode.id}”?`, warning, "Delete"))) return;
  await episode.delete();
  location.hash = "#/";
}
