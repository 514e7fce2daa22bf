// The "Find" tab: boxes around the things in each photo, which the user corrects and adds to.

import { Lesson } from "../client/episode.js";
import { Queries } from "../client/queries.js";
import { boxEditor, cropOf, overlap, place } from "../widgets/boxes.js";
import { ask, labelField, openDialog } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { preview, thumbnail } from "../widgets/images.js";
import { UNKNOWN, baseName, certainty, count, roleOf } from "../widgets/words.js";
import { corrections, queryLayout } from "./queries.js";
import { thresholdPanel } from "./threshold.js";

// Boxes that overlap by this much are around the same thing.
const SAME_THING = 0.5;
const LABELS_OFFERED = 12;

export function findingTab(episode) {
  // The slider may yet accept any of the objects.
  const query = { threshold: 1 };
  const queries = new Queries(episode, { title: "Find things", route: "detections", query });
  const cardOf = kept((query) => photoCard(episode, query), new WeakMap());
  const pager = new Pager(12, draw);
  const results = h("div", { class: "photos" });
  const intro = h(
    "p",
    { class: "blank muted" },
    "Each thing that Kenshot finds gets a box, even if it is a small part of the photo.",
  );

  function draw() {
    const [shown, more] = pager.part(
      queries.all.filter(({ result, failure }) => result || failure),
    );
    show(
      results,
      shown.map((query) => cardOf(query)()),
      more,
      !queries.all.length && intro,
    );
  }

  function tally() {
    const found = queries.all.flatMap(({ result }) => accepted(result, episode.threshold));
    return `${count(found.length, "thing")} found`;
  }

  episode.watch(["queries", "threshold", "supports"], draw);
  const hint = "They are searched, not stored.";
  const panel = thresholdPanel(episode, { hasOutlook: false });
  return queryLayout(episode, queries, { hint, tally, results, panel });
}

const accepted = (result, threshold) =>
  result?.objects?.filter(({ unknown_score }) => unknown_score <= threshold) ?? [];

/** Gives a function that brings the card up to date and returns it. */
function photoCard(episode, query) {
  const { picture } = query;
  const name = baseName(picture.path);
  /** The user's own boxes, each {box, lesson}. */
  const lessons = [];
  const boxes = h("div", { class: "boxes" });
  const image = thumbnail(async () => {
    const canvas = await preview(picture);
    image.style.aspectRatio = canvas.width / canvas.height;
    return canvas;
  });
  const photo = h("div", { class: "photo" }, image, boxes);
  const summary = h("strong");
  const add = episode.mayChange && button("Draw a box", drawBox, { class: "link" });
  const verdict = h("div", { class: "verdict" }, summary, add);
  const file = h("small", { class: "muted", title: picture.path }, name);
  const element = h("article", { class: "card result", "aria-label": name });
  const faults = h("small", { class: "note bad", role: "status" });
  const foundBox = kept((object) => boxButton(object, ""), new WeakMap());
  const taughtBox = kept((taught) => boxButton(taught, "taught"));
  const rowOf = kept(({ lesson }) => {
    const undo = () => {
      add.focus({ preventScroll: true });
      return lesson.undo();
    };
    return h("div", { class: "verdict note" }, h("span"), button("Undo", undo, { class: "link" }));
  });

  function boxButton(thing, kind) {
    const { x, y, width, height } = thing.box;
    const attributes = { class: `box ${kind}`, disabled: !episode.mayChange };
    const element = place(
      button(h("span"), () => correct(thing), attributes),
      thing.box,
    );
    element.classList.toggle("at-right", x > 0.5);
    element.classList.toggle("has-room-above", y > 0.08);
    // A small box lies over a large one, where it can be clicked.
    element.style.zIndex = Math.round(1000 * (1 - width * height));
    return element;
  }

  function teach({ box, lesson }, label) {
    const taught = lessons.find((each) => each.lesson === lesson) ?? {
      box,
      lesson: new Lesson(episode, picture, cropOf(box)),
    };
    if (!lessons.includes(taught)) lessons.push(taught);
    for (const each of lessons) each.lesson.failure = null;
    const teaching = taught.lesson.teach(label);
    taughtBox(taught).focus({ preventScroll: true });
    return teaching;
  }

  async function correct(thing) {
    const closeUp = await preview(picture, { crop: cropOf(thing.box), longSide: 400 });
    const choose = (label) => {
      dialog.close();
      return teach(thing, label);
    };
    const labels = [...new Set([thing.label, ...episode.labels])]
      .filter(Boolean)
      .slice(0, LABELS_OFFERED);
    const chips = corrections(episode, "in the box", choose)(labels, thing.lesson?.label);
    const dialog = openDialog("What is in the box?", [
      h("div", { class: "close-up" }, closeUp),
      chips,
    ]);
  }

  async function drawBox() {
    let box;
    const editor = boxEditor(await preview(picture), (drawn) => (box = drawn));
    const label = labelField("Label", episode.labels);
    const content = [
      muted("Drag around the thing that was missed."),
      editor.element,
      label.element,
    ];
    if (await ask("Teach a missed thing", content, "Teach")) await teach({ box }, label.value());
  }

  return () => {
    const { result, failure, isWaiting } = query;
    if (!result || result.error)
      return show(element, file, h("p", {}, result?.error.detail ?? failure));
    const taught = lessons.filter(({ lesson }) => lesson.label !== null);
    const isUntaught = ({ box }) => taught.every((each) => overlap(box, each.box) < SAME_THING);
    const found = accepted(result, episode.threshold).filter(isUntaught);
    const sure = (object) => `${object.label} ${certainty(object, episode.threshold)}`;
    const nameOf = ({ label }) => (label === UNKNOWN ? "None" : label);
    const noteOn = ({ label, isPending }) =>
      isPending ? "Teaching…" : `Taught as ${roleOf(label)}`;
    show(
      boxes,
      found.map((object) => worded(foundBox(object), sure(object))),
      taught.map((each) => worded(taughtBox(each), nameOf(each.lesson))),
    );
    const rows = taught.map((each) => worded(rowOf(each), noteOn(each.lesson)));
    summary.textContent = inventory([...found, ...taught.map(({ lesson }) => lesson)]);
    const unsaved = lessons.findLast(({ lesson }) => lesson.failure)?.lesson.failure;
    faults.textContent = unsaved
      ? `Not saved. ${unsaved}`
      : failure && "From before the last change";
    element.classList.toggle("stale", Boolean(isWaiting || failure));
    return show(element, photo, verdict, file, rows, faults);
  };
}

function worded(element, text) {
  element.firstChild.textContent = text;
  return element;
}

function inventory(things) {
  const byLabel = Map.groupBy(things, ({ label }) => label);
  byLabel.delete(UNKNOWN);
  const named = ([label, { length }]) => (length > 1 ? `${label} × ${length}` : label);
  return [...byLabel].map(named).join(", ") || "Nothing found";
}
