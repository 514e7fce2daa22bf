// The first page: start an episode from words or from examples, or open one.

import { listAll, send } from "../client/http.js";
import { notesOn } from "../client/notes.js";
import { listFiles, picturesOf } from "../files/listing.js";
import { acceptDrops, dropzone } from "../files/sources.js";
import { checkbox, wordsInput } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { imageOf, thumbnail } from "../widgets/images.js";
import { UNKNOWN, count, wordsIn } from "../widgets/words.js";
import { episodeOfWords, newEpisode } from "./creating.js";
import { sortOnArrival } from "./sorting.js";

const COVERS = 4;

export async function homePage({ mayChange, scorers }) {
  const episodes = await listAll("episodes");
  const element = h("div", { class: "home" }, h("h1", {}, "Tag your photos with your own labels"));
  if (!mayChange) {
    const hint = muted("Your key is for queries only. Open an episode to tag pictures.");
    return { element: show(element, element.firstChild, hint, list(episodes, false)) };
  }

  const takenIds = episodes.map(({ id }) => id);
  const words = wordsForm(takenIds);
  const fromExamples = (files) => newEpisode(files, takenIds, scorers);

  /** With words typed, a drop is the photos to sort by them. */
  async function take(files) {
    if (!words.areTyped()) return fromExamples(files);
    const listing = await listFiles(files, { labelled: false });
    return listing.exports.length ? fromExamples(files) : words.start(picturesOf(listing));
  }

  const empty = button("Start empty", () => fromExamples([]));
  const forExamples = dropzone(
    "Or show it examples",
    "For what words cannot say, such as your own products. Drop a folder for each label, with about five photos in it. A zip or an export will do too.",
    take,
    empty,
  );
  const forPhotos = dropzone(
    "Now drop your photos here",
    "In any order, as they are. They come back grouped by tag.",
    take,
  );
  const ways = h("div", { class: "stack" }, words.element, forExamples);
  words.element.addEventListener("input", () =>
    show(ways, words.element, words.areTyped() ? forPhotos : forExamples),
  );
  show(element, element.firstChild, ways, list(episodes, true));
  return { element: acceptDrops(element, take) };
}

/** Gives {element, areTyped(), start(photos)}. */
function wordsForm(takenIds) {
  const input = wordsInput({ id: "words" });
  const several = h("input", { type: "checkbox", checked: true });
  const submit = h("button", { class: "primary" }, "Start");
  const wait = h("progress", { "aria-label": "Reading the words", hidden: true });

  async function start(photos) {
    if (submit.disabled) return;
    [submit.disabled, wait.hidden] = [true, false];
    try {
      const id = await episodeOfWords(wordsIn(input.value), several.checked, takenIds);
      if (!element.isConnected) return;
      if (photos) sortOnArrival(id, photos);
      location.hash = `#/${id}/sort`;
    } finally {
      [submit.disabled, wait.hidden] = [false, true];
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    return start();
  }

  const element = h(
    "form",
    { class: "card stack words", onsubmit },
    h("label", { for: "words" }, "Type what to look for"),
    h("div", { class: "row" }, input, submit),
    checkbox(several, "A photo can have several tags"),
    wait,
  );
  return { element, areTyped: () => wordsIn(input.value).length > 0, start };
}

function list(episodes, hasCovers) {
  const cardOf = kept((episode) => card(episode, hasCovers));
  const cards = h("div", { class: "episodes" });
  const heading = [
    h("h2", {}, "Episodes"),
    muted("Each is one tagging job: its labels, and what Kenshot has learned of them."),
  ];
  const element = h("section");
  const pager = new Pager(24, draw);

  function draw() {
    const [shown, more] = pager.part(episodes);
    return show(element, heading, show(cards, shown.map(cardOf)), more);
  }

  return episodes.length > 0 && draw();
}

function card({ id, labels, samples }, hasCovers) {
  const names = Object.keys(labels).filter((label) => label !== UNKNOWN);
  const total = Object.values(labels).reduce((sum, number) => sum + number, 0);
  const pictured = names.filter((label) => labels[label] > 0);
  const cover = (label) => thumbnail(() => firstImage(id, label));
  return h(
    "a",
    { class: "card episode", href: samples > total ? `#/${id}/sort` : `#/${id}` },
    hasCovers && h("div", { class: "covers" }, pictured.slice(0, COVERS).map(cover)),
    h("strong", {}, id),
    h("span", { class: "muted" }, `${count(names.length, "label")} · ${count(total, "example")}`),
    notesOn(id).unfinished && h("span", { class: "warn" }, "Not all of its pictures went in"),
  );
}

async function firstImage(id, label) {
  const path = `episodes/${id}/supports`;
  const { items } = await send({ path, query: { label, limit: 1 } });
  return imageOf(await send({ path: `${path}/${items[0].id}/image` }));
}
