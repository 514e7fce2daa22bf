// The "Review" tab: the samples and the history, one picture at a time, labelled by a key.

import { pause } from "../client/http.js";
import { note, notesOn } from "../client/notes.js";
import { Review } from "../client/review.js";
import { acceptDrops, dropzone } from "../files/sources.js";
import { ask, clearNotices, field, hasDialog, offerUndo, select } from "../widgets/dialogs.js";
import { button, h, kept, muted, panel, show } from "../widgets/dom.js";
import {
  UNKNOWN,
  certainty,
  count,
  nameOf,
  percent,
  range,
  reasonFor,
  roleOf,
  tagsAt,
} from "../widgets/words.js";
import { unlessRestoring } from "./enrol.js";
import { askWhatItIs } from "./queries.js";
import { basisOf } from "./report.js";
import { keepAsSamples } from "./sorting.js";

const LISTS = {
  useful: { name: "Unsorted, the most useful first", route: "samples", order: "useful" },
  newest: { name: "History, the newest first", route: "history", order: "newest" },
  doubtful: { name: "History, the most doubtful first", route: "history", order: "doubtful" },
};
const DIGITS = 9;
const SUGGESTED_HISTORY = 200;
const LOOK_AGAIN_SECONDS = 2;
// With so many right in a row, more labels are unlikely to teach much.
const ENOUGH_IN_A_ROW = 10;

export function reviewTab(episode) {
  const review = new Review(episode);
  const names = Object.entries(LISTS).map(([value, { name }]) => [value, name]);
  const list = select(Object.fromEntries(names), { onchange: choose, "aria-label": "List" });
  let isListChosen = false;
  const stage = h("div", { class: "stage" });
  const caption = h("p", { class: "caption" });
  const choices = h("div", { class: "choices" });
  const last = h("small", { class: "muted", role: "status" });
  const standing = h("p");
  /** By the key that presses each. */
  let keys = new Map();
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
  const skip = keyed("Skip", () => step(clearNotices, () => review.skip(), advance));
  const discard = keyed("Discard", () => settle(null));
  const undo = keyed("Undo", () => step(() => review.undo()));
  const retry = button("Try again", () => step(advance));
  const again = button("Show the skipped ones again", () =>
    step(() => review.setSkipped(LISTS[list.value].route, []), advance),
  );

  /** Until the user chooses a list, it is the one that can have pictures. */
  function wantedList() {
    const { samples, keep_queries } = episode.saved;
    return isListChosen ? list.value : !samples && keep_queries ? "newest" : "useful";
  }

  function advance() {
    list.value = wantedList();
    return review.advance(LISTS[list.value]);
  }

  function choose() {
    isListChosen = true;
    return restart();
  }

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
    await step(advance);
  }

  /** For pictures that have come since the list ran out. A fault shows when the user next acts. */
  async function keepLooking() {
    const isWaiting = () => review.isAtEnd && !running && element.isConnected && !document.hidden;
    while (!episode.signal.aborted) {
      await pause(LOOK_AGAIN_SECONDS);
      try {
        if (!isWaiting() || hasDialog()) continue;
        await episode.refresh();
        if ((await review.hasMore(LISTS[wantedList()].route)) && isWaiting()) await step(advance);
      } catch {
        continue;
      }
    }
  }

  function draw() {
    const { current, done } = review;
    const isBusy = running !== null;
    card.ariaBusy = isBusy;
    if (isBusy && !current && stage.firstChild) return;
    const labels = labelsToOffer(episode, current?.entry.result);
    keys = new Map([
      ...labels.flatMap((label, n) => (label ? [[String(n + 1), choiceOf(label)]] : [])),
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
    show(standing, whenToStop(done));
  }

  function emptiness() {
    if (!review.isAtEnd)
      return h("div", { class: "blank" }, muted("The next picture did not come."), retry);
    if (review.skipped(LISTS[list.value].route).length)
      return h("div", { class: "blank" }, muted("You have seen them all."), again);
    const text =
      LISTS[list.value].route === "samples"
        ? "There are no unsorted pictures. Drop some here, and Kenshot asks about those that help it most."
        : "The history is empty. If it is turned on, what cameras and programs send appears here as it comes.";
    return h("p", { class: "blank muted" }, text);
  }

  function onkeydown(event) {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    const choice = keys.get(event.key.toLowerCase());
    if (!choice || !isPlain || !element.isConnected || hasDialog()) return;
    event.preventDefault();
    choice.click();
  }

  const take = unlessRestoring(episode, async (photos) => {
    await keepAsSamples(episode, photos);
    isListChosen = false;
    await restart();
  });

  const card = h("section", { class: "card viewer" }, list, stage, caption, choices, last);
  const zone = dropzone("Drop unsorted pictures", "Kenshot keeps a small copy of each.", take);
  const side = h(
    "div",
    { class: "stack" },
    errorPanel(episode),
    panel("When to stop", standing),
    historyPanel(episode, restart),
    zone,
  );
  const element = h("div", { class: "review" }, card, side);
  addEventListener("keydown", onkeydown, { signal: episode.signal });
  episode.addEventListener("supports", draw);
  element.addEventListener("shown", restart);
  keepLooking();
  return acceptDrops(element, take);
}

/** Each label keeps its digit if there are enough digits. Otherwise the likeliest get them. */
function labelsToOffer({ id, labels }, result) {
  if (labels.length > DIGITS) return result?.candidates.map(({ label }) => label) ?? [];
  // A new label takes the first free digit, so that the others keep theirs.
  const before = notesOn(id).digits ?? [];
  const fresh = labels.filter((label) => !before.includes(label));
  const digits = before.map((label) => (labels.includes(label) ? label : fresh.shift()));
  digits.push(...fresh);
  note(id, { digits });
  return digits;
}

function describe({ asked_at, result, threshold, ...entry }, savedThreshold) {
  threshold ??= savedThreshold;
  const sure = (tag) => `“${tag.label}”, ${certainty(tag, threshold)} sure`;
  const tags = tagsAt(result, threshold).map(sure).join(", and ");
  const answer = tags || `unknown (${reasonFor(result).toLowerCase()})`;
  const facts = [nameOf(entry), asked_at && new Date(asked_at).toLocaleString()];
  return [
    h("strong", {}, `Kenshot ${asked_at ? "said" : "says"} ${answer}`),
    h("small", { class: "muted" }, facts.filter(Boolean).join(" · ")),
  ];
}

function describeStep({ shown, label, action }) {
  const outcome = label ? `is now ${roleOf(label)}` : action ? "was discarded" : "was skipped";
  return `${nameOf(shown.entry)} ${outcome}.`;
}

function whenToStop(steps) {
  const labelled = steps.filter(({ label }) => label);
  const wasWrong = ({ shown: { entry }, label }) =>
    ![entry.result, ...(entry.result.tags ?? [])].some((given) => given.label === label);
  const inARow = labelled.length - 1 - labelled.findLastIndex(wasWrong);
  return inARow < ENOUGH_IN_A_ROW
    ? `Go on until Kenshot has ${ENOUGH_IN_A_ROW} right in a row. So far it has ${inARow}.`
    : h("strong", {}, `Kenshot had the last ${inARow} right. You can stop here.`);
}

function errorPanel(episode) {
  const [figure, likely, basis] = [h("strong"), h("span"), h("small", { class: "muted" })];
  const heading = h("h2", {}, "Wrong answers to expect");
  const element = h("section", { class: "card figure" }, heading, figure, likely, basis);
  episode.watch(["report"], () => {
    const { report, isReportStale } = episode;
    element.classList.toggle("stale", isReportStale);
    if (isReportStale) return;
    figure.textContent = report?.error ? percent(report.error.expected) : "–";
    show(likely, report?.error && `Likely ${range(report.error)}`);
    show(basis, report?.error ? basisOf(report, episode) : "There are too few pictures to tell.");
  });
  return element;
}

function historyPanel(episode, onChange) {
  const state = h("p");
  const change = button("", askForLength);
  const toSamples = button("Keep it to sort", copyToSamples);

  async function askForLength() {
    const value = episode.saved.keep_queries || SUGGESTED_HISTORY;
    const input = h("input", { type: "number", min: 0, value, required: true, autofocus: true });
    const text =
      "Small copies of the latest pictures that cameras and programs ask about are stored. A lower number deletes the oldest, and 0 all of them.";
    if (!(await ask("History", [h("p", {}, text), field("Pictures to keep", input)], "Save")))
      return;
    const action = await episode.update("Keep a history", { keep_queries: input.valueAsNumber });
    offerUndo(episode, action, "Saved.");
    await onChange();
  }

  async function copyToSamples() {
    const before = episode.saved.samples;
    const call = { title: "Keep the history to sort", method: "POST", route: "samples" };
    const action = await episode.write({ ...call, json: { from_history: true } });
    const added = episode.saved.samples - before;
    offerUndo(episode, action, `Kept ${count(added, "new photo")} to sort.`);
    await onChange();
  }

  episode.watch(["supports"], () => {
    const length = episode.saved.keep_queries;
    state.textContent = length
      ? `It keeps the last ${count(length, "picture")} asked about.`
      : "It is off: nothing that is asked about is stored.";
    change.textContent = length ? "Change…" : "Turn on…";
    toSamples.hidden = !length;
  });
  return panel("History", state, h("div", { class: "row" }, change, toSamples));
}
