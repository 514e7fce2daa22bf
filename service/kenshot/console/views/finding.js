// The "Find" tab: boxes around the things in each photo, which the user corrects and adds to.

import { Lesson } from "../client/lessons.js";
import { Queries } from "../client/queries.js";
import { boxEditor, cropFrame, cropOf, overlap, place, spreadNames } from "../widgets/boxes.js";
import { ask, labelField, openDialog } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { preview, thumbnail } from "../widgets/images.js";
import { UNKNOWN, baseName, certainty, count, roleOf } from "../widgets/words.js";
import { zoomable } from "../widgets/zoom.js";
import { corrections, queryLayout } from "./queries.js";
import { thresholdPanel } from "./threshold.js";

// Boxes that overlap by this much are around the same thing.
const SAME_THING = 0.5;
const LABELS_OFFERED = 12;
const MOST_OBJECTS = 1000;
const SHARP = { longSide: 2400 };
// Hues that are this far apart do not repeat.
const GOLDEN_ANGLE = 137.5;

export function findingTab(episode) {
  // The slider may yet accept any of the objects.
  const query = () => ({ threshold: 1, max_objects: MOST_OBJECTS });
  const queries = new Queries(episode, { title: "Find things", route: "detections", query });
  const hues = new Map();
  const colourOf = kept(() => `hsl(${45 + GOLDEN_ANGLE * hues.size} 95% 68%)`, hues);
  const cardOf = kept((query) => photoCard(episode, query, colourOf), new WeakMap());
  const pager = new Pager(12, draw);
  const results = h("div", { class: "photos" });
  const intro = h(
    "p",
    { class: "blank muted" },
    "Each thing that Kenshot finds gets a box and is counted, even if it is a small part of the photo.",
  );
  const totals = h("details", { class: "totals" });
  const totalsTitle = h("summary", {}, "Counts of all the photos together");
  const settled = () => queries.all.filter(({ result, failure }) => result || failure);
  const allThings = () => settled().flatMap((query) => cardOf(query).things());

  function draw() {
    const [shown, more] = pager.part(settled());
    show(
      results,
      shown.length > 1 && show(totals, totalsTitle, counts(allThings(), colourOf)),
      shown.map((query) => cardOf(query).update()),
      more,
      !queries.all.length && intro,
    );
  }

  const tally = () => `${count(allThings().length, "thing")} found`;
  episode.watch(["queries", "threshold", "supports"], draw);
  const hint = "They are searched, not stored.";
  const panel = thresholdPanel(episode, { hasOutlook: false });
  return queryLayout(episode, queries, { hint, tally, results, panel });
}

/** `update()` brings the card up to date and returns it. `things()` gives the label of each box. */
function photoCard(episode, query, colourOf) {
  const { picture } = query;
  const name = baseName(picture.path);
  /** The user's own boxes, each {box, candidates, lesson}. */
  const lessons = [];
  const boxes = h("div", { class: "boxes" });
  const image = thumbnail(async () => {
    const canvas = await preview(picture);
    image.style.aspectRatio = canvas.width / canvas.height;
    return canvas;
  });
  const sharpen = async () => show(image, await preview(picture, SHARP));
  const zoom = zoomable(h("div", { class: "photo" }, image, boxes), sharpen);
  const add = episode.mayChange && button("Draw a box", drawBox, { class: "link" });
  const file = h("small", { class: "muted", title: picture.path }, name);
  const tools = h("div", { class: "verdict" }, file, zoom.buttons, add);
  const element = h("article", { class: "card result", "aria-label": name });
  const faults = h("small", { class: "note bad", role: "status" });
  const cutShort = h("small", { class: "warn" }, "There may be more: the search was cut short.");
  const frameOf = kept(cropFrame);
  const foundBox = kept((object) => boxButton(object, ""), new WeakMap());
  const taughtBox = kept((taught) => boxButton(taught, "taught"));
  const rowOf = kept(({ lesson }) => {
    const undo = () => {
      add.focus({ preventScroll: true });
      return lesson.undo();
    };
    return h("div", { class: "verdict note" }, h("span"), button("Undo", undo, { class: "link" }));
  });
  const spread = spreadNames(boxes);

  function boxButton(thing, kind) {
    const attributes = { class: `box ${kind}`, disabled: !episode.mayChange };
    const element = button(h("span"), () => correct(thing), attributes);
    return place(element, thing.box);
  }

  const taughtOnes = () => lessons.filter(({ lesson }) => lesson.isTaught);

  /** The service's, but for those that the user has drawn over. */
  function foundOnes() {
    const taught = taughtOnes();
    const isUntaught = ({ box }) => taught.every((each) => overlap(box, each.box) < SAME_THING);
    const isAccepted = ({ unknown_score }) => unknown_score <= episode.threshold;
    return query.result?.objects?.filter(isAccepted).filter(isUntaught) ?? [];
  }

  const things = () =>
    [
      ...foundOnes().map(({ label }) => label),
      ...taughtOnes().map(({ lesson }) => lesson.labels[0]),
    ].filter((label) => label !== UNKNOWN);

  function teach({ box, candidates, lesson }, label) {
    const taught = lessons.find((each) => each.lesson === lesson) ?? {
      box,
      candidates,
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
    const taught = thing.lesson?.labels ?? [];
    const likeliest = [thing, ...(thing.candidates ?? [])].map(({ label }) => label);
    const rest = episode.labels.length <= LABELS_OFFERED ? episode.labels : [];
    const labels = [...new Set([...likeliest, ...taught, ...rest])].filter((label) =>
      episode.labels.includes(label),
    );
    const dialog = openDialog("What is in the box?", [
      h("div", { class: "close-up" }, closeUp),
      corrections(episode, "in the box", choose)(labels, taught),
    ]);
  }

  async function drawBox() {
    let box = null;
    const editor = boxEditor(await preview(picture, SHARP), null, (drawn) => (box = drawn));
    const label = labelField("Label", episode.labels);
    const content = [
      muted("Drag around the thing that was missed."),
      editor.element,
      label.element,
    ];
    const save = () => {
      if (!box) throw new Error("Drag a box around it first.");
    };
    if (await ask("Teach a missed thing", content, "Teach", { save, size: "wide" }))
      await teach({ box }, label.value());
  }

  function update() {
    const { result, failure, isWaiting } = query;
    if (!result || result.error)
      return show(
        element,
        h("small", { class: "muted" }, name),
        h("p", {}, result?.error.detail ?? failure),
      );
    const taught = taughtOnes();
    const named = (box, label, text) => {
      box.style.setProperty("--colour", label === UNKNOWN ? "white" : colourOf(label));
      return worded(box, (box.title = text));
    };
    const sure = (object) => `${object.label} ${certainty(object, episode.threshold)}`;
    const nameOf = ({ labels }) => (labels[0] === UNKNOWN ? "None" : labels.join(", "));
    const noteOn = ({ labels, isPending }) =>
      isPending ? "Teaching…" : `Taught as ${roleOf(...labels)}`;
    const boxFor = (thing) =>
      thing.lesson
        ? named(taughtBox(thing), thing.lesson.labels[0], nameOf(thing.lesson))
        : named(foundBox(thing), thing.label, sure(thing));
    // A small box lies over a large one, where it can be clicked.
    const area = ({ box }) => box.width * box.height;
    const inOrder = [...foundOnes(), ...taught].sort((a, b) => area(b) - area(a));
    show(boxes, episode.saved.crop && frameOf(episode.saved.crop), inOrder.map(boxFor));
    spread();
    const rows = taught.map((each) => worded(rowOf(each), noteOn(each.lesson)));
    const unsaved = lessons.findLast(({ lesson }) => lesson.failure)?.lesson.failure;
    faults.textContent = unsaved ?? (failure && "From before the last change");
    element.classList.toggle("stale", Boolean(isWaiting || failure));
    const summary = [counts(things(), colourOf), result.truncated && cutShort];
    return show(element, zoom.frame, summary, tools, rows, faults);
  }

  return { update, things };
}

function worded(element, text) {
  element.firstChild.textContent = text;
  return element;
}

/** Of the boxes on show, which follow the slider and the user's own. */
function counts(labels, colourOf) {
  const byLabel = Map.groupBy(labels, (label) => label);
  const chip = ([label, { length }]) => {
    const element = h("li", { class: "chip" }, label, h("b", {}, `× ${length}`));
    element.style.setProperty("--colour", colourOf(label));
    return element;
  };
  const chips = [...byLabel].sort((a, b) => b[1].length - a[1].length).map(chip);
  if (!chips.length) return h("strong", {}, "Nothing found");
  return h("ul", { class: "row chips counts", "aria-label": "Counts" }, chips);
}
