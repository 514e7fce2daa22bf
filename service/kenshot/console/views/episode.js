// An episode's page: its heading and its tabs.

import { INSPECT } from "../client/episode.js";
import { complain, confirm } from "../widgets/dialogs.js";
import { button, h, kept, muted, show } from "../widgets/dom.js";
import { download } from "../widgets/images.js";
import { count, percent } from "../widgets/words.js";
import { showCode } from "./code.js";
import { examplesTab } from "./examples.js";
import { findingTab } from "./finding.js";
import { reportTab } from "./report.js";
import { reviewTab } from "./review.js";
import { taggingTab } from "./tagging.js";

const TABS = [
  { name: "tag", title: "Tag", build: taggingTab },
  { name: "find", title: "Find", build: findingTab },
  { name: "examples", title: "Examples", build: examplesTab, needsFullKey: true },
  { name: "review", title: "Review", build: reviewTab, needsFullKey: true },
  { name: "report", title: "Report", build: reportTab },
];

export function episodePage(episode) {
  const { id, mayChange, signal } = episode;
  const tabs = TABS.filter(({ needsFullKey }) => mayChange || !needsFullKey);
  const linkTo = kept(({ name, title }) => h("a", { href: `#/${id}/${name}` }, title));
  const panelOf = kept(({ build }) => build(episode));
  const panel = h("div");
  const facts = muted();
  const element = h(
    "div",
    {},
    h(
      "header",
      { class: "heading" },
      h("div", {}, h("h1", {}, id), facts),
      h(
        "div",
        { class: "row" },
        button("Show as code", () => showCode(episode)),
        mayChange && [
          button("Export", async () => download(await episode.export(), `${id}.zip`)),
          button("Delete", () => remove(episode)),
        ],
      ),
    ),
    h("nav", { class: "tabs", "aria-label": "Episode" }, tabs.map(linkTo)),
    panel,
  );

  function showTab(name) {
    const chosen = tabs.find((tab) => tab.name === name) ?? tabs[0];
    for (const tab of tabs) linkTo(tab).ariaCurrent = tab === chosen ? "page" : null;
    show(panel, panelOf(chosen));
    panelOf(chosen).dispatchEvent(new Event("shown"));
    if (element.isConnected) catchUp();
  }

  const catchUp = () => episode.refresh().catch((error) => episode.fail(error));
  const offers = { "Try again": () => episode.retry() };
  episode.watch(["supports"], () => (facts.textContent = describe(episode)));
  episode.addEventListener("fault", ({ detail }) => complain(detail, offers));
  document.addEventListener("visibilitychange", () => document.hidden || catchUp(), { signal });
  return { element, showTab };
}

function describe({ labels, supports, mayChange, saved: { samples, scorer, crop, expires_at } }) {
  const [, , width, height] = crop?.split(",") ?? [];
  const facts = [
    count(labels.length, "label"),
    count(supports.size, "example"),
    samples && count(samples, "sample"),
    scorer === INSPECT && "looking for defects",
    crop && `cropped to ${percent(width)} × ${percent(height)}`,
    expires_at && `expires ${new Date(expires_at).toLocaleString()}`,
    !mayChange && "your key is for queries only",
  ];
  return facts.filter(Boolean).join(" · ");
}

async function remove(episode) {
  await episode.refresh();
  const { samples, keep_queries } = episode.saved;
  const parts = [
    count(episode.supports.size, "example"),
    samples && count(samples, "sample"),
    keep_queries && "history",
  ];
  const warning = `This deletes its ${new Intl.ListFormat("en-GB").format(parts.filter(Boolean))}, and cannot be undone.`;
  if (!(await confirm(`Delete “${episode.id}”?`, warning, "Delete"))) return;
  await episode.delete();
  location.hash = "#/";
}
