// An episode's page: its heading and its tabs.

import { INSPECT } from "../client/episode.js";
import { note, notesOn } from "../client/notes.js";
import { boxOf } from "../widgets/boxes.js";
import { clearNotices, complain, confirm } from "../widgets/dialogs.js";
import { button, h, kept, muted, show } from "../widgets/dom.js";
import { download } from "../widgets/images.js";
import { count, listed } from "../widgets/words.js";
import { showChanges } from "./changes.js";
import { showCode } from "./code.js";
import { examplesTab } from "./examples.js";
import { findingTab } from "./finding.js";
import { reportTab } from "./report.js";
import { reviewTab } from "./review.js";
import { sizeOf } from "./settings.js";
import { sortingTab } from "./sorting.js";
import { taggingTab } from "./tagging.js";

const TABS = [
  { name: "tag", title: "Tag", build: taggingTab },
  { name: "sort", title: "Sort", build: sortingTab, needsFullKey: true },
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
  let isFresh = true;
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
        mayChange && button("Recent changes", () => showChanges(episode)),
        button("Show as code", () => showCode(episode)),
        mayChange && [
          button("Export", async () => download(await episode.export(), `${id}.zip`)),
          button("Delete", () => remove(episode)),
        ],
      ),
    ),
    mayChange && unfinishedUpload(episode),
    h("nav", { class: "tabs", "aria-label": "Episode" }, tabs.map(linkTo)),
    panel,
  );

  function showTab(name) {
    const chosen = tabs.find((tab) => tab.name === name) ?? tabs[0];
    for (const tab of tabs) linkTo(tab).ariaCurrent = tab === chosen ? "page" : null;
    show(panel, panelOf(chosen));
    panelOf(chosen).dispatchEvent(new Event("shown"));
    if (!isFresh) catchUp();
    isFresh = false;
  }

  const catchUp = () => episode.refresh().catch((error) => episode.fail(error));
  const offers = { "Try again": () => episode.retry() };
  episode.watch(["supports"], () => (facts.textContent = describe(episode)));
  // An Undo on screen is always that of the last thing done.
  episode.addEventListener("changing", clearNotices);
  episode.addEventListener("fault", ({ detail }) => complain(detail, offers));
  document.addEventListener("visibilitychange", () => document.hidden || catchUp(), { signal });
  return { element, showTab };
}

/** Tells of one that was cut off, as by a reload, until the next has ended or it is dismissed. */
function unfinishedUpload(episode) {
  const { unfinished } = notesOn(episode.id);
  if (!unfinished) return null;
  const { title } = TABS.find(({ name }) => name === unfinished.tab);
  const text =
    `An upload stopped after ${unfinished.done} of ${count(unfinished.total, "picture")}. ` +
    `To finish, drop the same files under ${title} again: none is added twice.`;
  const dismiss = () => {
    note(episode.id, { unfinished: undefined });
    element.remove();
  };
  const element = h("div", { class: "banner", role: "alert" }, text, button("Dismiss", dismiss));
  episode.addEventListener("changed", () => notesOn(episode.id).unfinished || element.remove());
  return element;
}

function describe({ labels, supports, mayChange, saved: { samples, scorer, crop, expires_at } }) {
  const facts = [
    count(labels.length, "label"),
    count(supports.size, "example"),
    samples && `${samples.toLocaleString("en")} to sort`,
    scorer === INSPECT && "looking for defects",
    crop && `cropped to ${sizeOf(boxOf(crop))}`,
    expires_at && `expires ${new Date(expires_at).toLocaleString()}`,
    !mayChange && "your key is for queries only",
  ];
  return facts.filter(Boolean).join(" · ");
}

async function remove(episode) {
  await episode.refresh();
  const { samples, validation, keep_queries } = episode.saved;
  const parts = [
    count(episode.supports.size, "example"),
    samples && count(samples, "unsorted picture"),
    validation && count(validation, "validation picture"),
    keep_queries && "history",
  ];
  const warning = `This deletes its ${listed(parts.filter(Boolean))}, and cannot be undone.`;
  if (!(await confirm(`Delete “${episode.id}”?`, warning, "Delete"))) return;
  await episode.delete();
  location.hash = "#/";
}
