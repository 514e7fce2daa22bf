// The "Review" tab: the samples and the history, one picture at a time, labelled by a key.

import { send } from "../client/http.js";
import { Review } from "../client/review.js";
import { Upload, images, rememberUpload } from "../client/uploads.js";
import { listPictures } from "../files/listing.js";
import { acceptDrops, dropzone } from "../files/sources.js";
import {
  ask,
  field,
  fileList,
  hasDialog,
  leftOut,
  notify,
  openDialog,
  select,
} from "../widgets/dialogs.js";
import { button, h, kept, muted, show, svg } from "../widgets/dom.js";
import {
  UNKNOWN,
  baseName,
  certainty,
  count,
  percent,
  reasonFor,
  roleOf,
} from "../widgets/words.js";
import { askWhatItIs } from "./queries.js";

const LISTS = {
  useful: { name: "Samples, the most useful first", route: "samples", order: "useful" },
  newest: { name: "History, the newest first", route: "history", order: "newest" },
  doubtful: { name: "History, the most doubtful first", route: "history", order: "doubtful" },
};
const DIGITS = 9;
const SUGGESTED_HISTORY = 200;

export function reviewTab(episode) {
  const review = new Review(episode);
  const names = Object.entries(LISTS).map(([value, { name }]) => [value, name]);
  const list = select(Object.fromEntries(names), { onchange: restart, "aria-label": "List" });
  if (!episode.saved.samples && episode.saved.keep_queries) list.value = "newest";
  const stage = h("div", { class: "stage" });
  const caption = h("p", { class: "caption" });
  const choices = h("div", { class: "choices" });
  const last = h("small", { class: "muted", role: "status" });
  const advance = () => review.advance(LISTS[list.value]);
  /** By the key that presses each. */
  let keys = new Map();
  let inOrder = [];
  let running = null;

  const keyed = (text, action) =>
    button([h("kbd", { "aria-hidden": "true" }), h("span", {}, text)], action);
  const choiceOf = kept((label) =>
    keyed(label === UNKNOWN ? "None of these" : label, () => settle(label)),
  );
  const other = keyed("Other…", async () => {
    const label = await askWhatItIs(episode, "this");
    if (label) await settle(label);
  });
  const skip = keyed("Skip", () =>
    step(() => review.skipped.add(review.current.entry.id), advance),
  );
  const discard = keyed("Discard", () => settle(null));
  const undo = keyed("Undo", () => step(() => review.undo()));
  const retry = button("Try again", () => step(advance));
  const again = button("Show the skipped ones again", restart);

  /** A key that is pressed before the next picture is on show would label it unseen. */
  async function step(...parts) {
    if (running) return;
    running = parts.reduce((before, part) => before.then(part), Promise.resolve());
    draw();
    await running.finally(() => {
      running = null;
      draw();
    });
  }

  function settle(label) {
    return step(() => review.settle(label), advance);
  }

  async function restart() {
    while (running) await running.catch(() => {});
    review.skipped.clear();
    await step(advance);
  }

  function draw() {
    const { current, done } = review;
    const isBusy = running !== null;
    card.ariaBusy = isBusy;
    if (isBusy && !current && stage.firstChild) return;
    // A new label comes last, so that the others keep their digits.
    const present = new Set(episode.labels);
    inOrder = [...new Set([...inOrder, ...present])].filter((label) => present.has(label));
    const labels = labelsToOffer(inOrder, current?.entry.result);
    keys = new Map([
      ...labels.map((label, n) => [String(n + 1), choiceOf(label)]),
      ...Object.entries({ n: choiceOf(UNKNOWN), o: other, s: skip, d: discard, u: undo }),
    ]);
    for (const [key, choice] of keys) {
      choice.firstChild.textContent = choice.ariaKeyShortcuts = key.toUpperCase();
      choice.disabled = choice === undo ? !done.length : !current;
    }
    show(
      stage,
      current?.image ?? (isBusy ? h("progress", { "aria-label": "Loading" }) : emptiness()),
    );
    show(caption, current && describe(current.entry, episode.saved.threshold));
    show(choices, [...keys.values()]);
    show(last, done.length > 0 && describeStep(done.at(-1)));
  }

  function emptiness() {
    if (!review.isAtEnd)
      return h("div", { class: "blank" }, muted("The next picture did not come."), retry);
    if (review.skipped.size)
      return h("div", { class: "blank" }, muted("You have seen them all."), again);
    const text =
      LISTS[list.value].route === "samples"
        ? "There are no samples. Drop unlabelled pictures here, and Kenshot asks about those that help it most."
        : "The history is empty. It keeps the pictures that cameras and programs send, if it is turned on.";
    return h("p", { class: "blank muted" }, text);
  }

  function onkeydown(event) {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    const choice = keys.get(event.key.toLowerCase());
    if (!choice || !isPlain || !element.isConnected || hasDialog()) return;
    event.preventDefault();
    choice.click();
  }

  async function take(files) {
    const { pictures, skipped } = await listPictures(files);
    await keepAsSamples(episode, pictures, skipped);
    list.value = "useful";
    await restart();
  }

  const card = h("section", { class: "card viewer" }, list, stage, caption, choices, last);
  const zone = dropzone("Drop unlabelled pictures", "They are stored as samples.", take);
  const side = h(
    "div",
    { class: "stack" },
    errorPanel(episode),
    historyPanel(episode, restart),
    zone,
  );
  const element = h("div", { class: "review" }, card, side);
  addEventListener("keydown", onkeydown, { signal: episode.signal });
  episode.addEventListener("supports", draw);
  element.addEventListener("shown", () => step(advance));
  return acceptDrops(element, take);
}

export async function keepAsSamples(episode, pictures, skipped = []) {
  const progress = (done, total) => notify(`Keeping samples: ${done} of ${total}…`);
  const upload = new Upload(`${episode.path}/samples`, episode.signal, progress);
  upload.total = pictures.length;
  await episode.change(() => upload.sendPictures(pictures, images));
  rememberUpload({ title: "Keep samples", method: "POST", path: upload.path }, pictures, images);
  const added = upload.answers.flatMap(({ samples }) => samples).filter(({ created }) => created);
  const known = upload.stored - added.length;
  notify(
    `Kept ${count(added.length, "new sample")}.${known ? ` The episode had ${known} already.` : ""}`,
  );
  if (upload.faults.length || skipped.length) {
    openDialog("Some files were not kept", [fileList(upload.faults), leftOut(skipped)]);
  }
}

/** Each label keeps its digit if there are enough digits. Otherwise the likeliest get them. */
function labelsToOffer(labels, result) {
  if (labels.length <= DIGITS) return labels;
  return result?.candidates.map(({ label }) => label).slice(0, DIGITS) ?? [];
}

function describe({ id, file, asked_at, result, threshold }, savedThreshold) {
  const answer =
    result.label === UNKNOWN
      ? `unknown (${reasonFor(result).toLowerCase()})`
      : `“${result.label}”, ${certainty(result, threshold ?? savedThreshold)} sure`;
  const facts = [baseName(file ?? id), asked_at && new Date(asked_at).toLocaleString()];
  return [
    h("strong", {}, `Kenshot ${asked_at ? "said" : "says"} ${answer}`),
    h("small", { class: "muted" }, facts.filter(Boolean).join(" · ")),
  ];
}

function describeStep({ entry: { id, file }, support }) {
  const name = baseName(file ?? id);
  return support ? `${name} is now ${roleOf(support.label)}.` : `${name} was discarded.`;
}

/** The report's expected error, after each change that was made while the page was open. */
function errorPanel(episode) {
  const errors = [];
  const figure = h("strong");
  const trend = h("div", { class: "trend" });
  const meaning =
    "The mean of two rates: your things that miss their label, and other things that get one. It is estimated from the examples, so a hard new one can raise it.";
  const element = h(
    "section",
    { class: "card figure" },
    h("h2", {}, "Expected error"),
    figure,
    trend,
    h("small", { class: "muted" }, meaning),
  );
  episode.watch(["report"], () => {
    element.classList.toggle("stale", episode.isReportStale);
    if (episode.isReportStale) return;
    const error = episode.report?.expectation.open_set_error ?? null;
    figure.textContent = error === null ? "–" : percent(error);
    if (error !== null) errors.push(error);
    show(trend, errors.length > 1 && [sparkline(errors), `It was ${percent(errors[0])} at first.`]);
  });
  return element;
}

function sparkline(values) {
  const top = Math.max(...values, 0.01);
  const points = values.map((value, n) => [
    (100 * n) / (values.length - 1),
    19 - (18 * value) / top,
  ]);
  const attributes = { viewBox: "0 0 100 20", "aria-hidden": "true" };
  return svg("svg", attributes, svg("polyline", { points: points.join(" ") }));
}

function historyPanel(episode, onChange) {
  const state = h("p");
  const change = button("", askForLength);
  const toSamples = button("Keep it as samples", copyToSamples);

  async function askForLength() {
    const value = episode.saved.keep_queries || SUGGESTED_HISTORY;
    const input = h("input", { type: "number", min: 0, value, required: true, autofocus: true });
    const text =
      "Small copies of the latest queries are stored. A lower number deletes the oldest, and 0 all of them.";
    if (!(await ask("History", [h("p", {}, text), field("Queries to keep", input)], "Save")))
      return;
    await episode.update("Keep a history", { keep_queries: input.valueAsNumber });
    await onChange();
  }

  async function copyToSamples() {
    const call = {
      title: "Keep the history as samples",
      method: "POST",
      json: { from_history: true },
    };
    const { samples } = await episode.change(() =>
      send({ ...call, path: `${episode.path}/samples` }),
    );
    notify(`Kept ${count(samples.filter(({ created }) => created).length, "new sample")}.`);
    await onChange();
  }

  episode.watch(["supports"], () => {
    const length = episode.saved.keep_queries;
    state.textContent = length
      ? `It keeps the last ${count(length, "picture")} asked about.`
      : "It is off: no query is stored.";
    change.textContent = length ? "Change…" : "Turn on…";
    toSamples.hidden = !length;
  });
  return h(
    "section",
    { class: "card stack" },
    h("h2", {}, "History"),
    state,
    h("div", { class: "row" }, change, toSamples),
  );
}
