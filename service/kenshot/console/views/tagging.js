// The "Tag" tab: pictures come in, are sorted by label, and are corrected where they stand.

import { Lesson } from "../client/episode.js";
import { Queries } from "../client/queries.js";
import { Pager, button, h, hasFocus, kept, show } from "../widgets/dom.js";
import { preview, thumbnail } from "../widgets/images.js";
import {
  UNKNOWN,
  baseName,
  certainty,
  isLikely,
  labelOrder,
  reasonFor,
  roleOf,
} from "../widgets/words.js";
import { corrections, queryLayout } from "./queries.js";
import { keepAsSamples } from "./review.js";
import { thresholdPanel } from "./threshold.js";
import { showWhy } from "./why.js";

const FAILED = Symbol("failed");
const SET_APART = new Map([
  [UNKNOWN, { title: "Unknown", kind: "unknown" }],
  [FAILED, { title: "Could not be tagged", kind: "failed" }],
]);

export function taggingTab(episode) {
  // A result has a `reason` only if it is rejected, and the slider may yet reject any.
  const query = { threshold: 0, keep: false };
  const queries = new Queries(episode, { title: "Tag pictures", route: "queries", query });
  const lessonOf = kept(({ picture }) => new Lesson(episode, picture), new WeakMap());
  const cardOf = kept((query) => card(episode, query, lessonOf(query), hold), new WeakMap());
  const groupOf = kept((label) => group(label, draw));
  const pager = new Pager(30, draw);
  const results = h("div", { class: "groups" });
  const sort = button("Sort again", release, { class: "quiet" });
  /** Touched cards stay in their groups, and the latest stays where it is on screen. */
  const held = new Map();
  let anchor = null;
  let shownIn = new Map();

  /** What the user has taught, or else the service's answer at the slider's threshold. */
  function labelOf(query) {
    if (!query.result || query.result.error) return FAILED;
    return lessonOf(query).label ?? labelAt(query.result, episode.threshold);
  }

  const settled = () => queries.all.filter(({ result, failure }) => result || failure);

  function hold(query) {
    held.set(query, shownIn.get(query));
    anchor = cardOf(query).element;
  }

  function release() {
    held.clear();
    anchor = null;
    results.style.minHeight = "";
    draw();
  }

  function draw() {
    for (const query of shownIn.keys()) if (hasFocus(cardOf(query).element)) hold(query);
    const byLabel = Map.groupBy(settled(), (query) => held.get(query) ?? labelOf(query));
    const labels = [...byLabel.keys()].filter((label) => !SET_APART.has(label)).sort(labelOrder);
    const [shown, more] = pager.part(labels, (label) => [...held.values()].includes(label));
    const apart = [...SET_APART.keys()].filter((label) => byLabel.has(label));
    shownIn = new Map();
    const section = (label) => {
      const [{ pager, update }, members] = [groupOf(label), byLabel.get(label)];
      const [shown, more] = pager.part(members, (query) => held.has(query));
      for (const query of shown) shownIn.set(query, label);
      const size = members.filter((query) => labelOf(query) === label).length;
      const cards = shown.map((query) => cardOf(query).update(label));
      return update(size, cards, more);
    };
    const empty = !queries.all.length && blank(episode);
    const arrange = () => show(results, shown.map(section), more, apart.map(section), empty);
    keepingInView(anchor, results, arrange);
    sort.hidden = [...held].every(([query, label]) => labelOf(query) === label);
  }

  function tally() {
    const labels = settled().map(labelOf);
    const labelled = labels.filter((label) => !SET_APART.has(label)).length;
    return `${labelled} labelled, ${labels.filter((label) => label === UNKNOWN).length} unknown`;
  }

  // Another threshold or other pictures change the view anyway.
  let drawnFor = [];
  episode.watch(["queries", "threshold", "supports"], () => {
    const isSame = drawnFor[0] === episode.threshold && drawnFor[1] === queries.all;
    drawnFor = [episode.threshold, queries.all];
    if (isSame) draw();
    else release();
  });

  function keepAll() {
    const readable = queries.all.filter(({ result }) => !result?.error);
    const pictures = readable.map(({ picture }) => picture);
    return pictures.length && keepAsSamples(episode, pictures);
  }

  const title = "Store them without labels, to improve the answers and to review later";
  const keep = button("Keep as samples", keepAll, { class: "quiet", title });
  const tools = [sort, episode.mayChange && keep];
  const hint = "They are tagged, not stored.";
  const panel = thresholdPanel(episode, { hasOutlook: true });
  return queryLayout(episode, queries, { hint, tally, tools, results, panel });
}

function labelAt({ candidates, unknown_score }, threshold) {
  return candidates.length && unknown_score <= threshold ? candidates[0].label : UNKNOWN;
}

/** Scrolls by as much as `change` moves `anchor`, and keeps `container` tall enough for that. */
function keepingInView(anchor, container, change) {
  const before = anchor?.getBoundingClientRect();
  if (!anchor?.isConnected || before.bottom < 0 || before.top > innerHeight) return change();
  const toEndOfView = innerHeight - container.getBoundingClientRect().top;
  container.style.minHeight = `${container.offsetHeight}px`;
  change();
  const shift = anchor.isConnected ? anchor.getBoundingClientRect().top - before.top : 0;
  container.style.minHeight = `${toEndOfView + Math.max(shift, 0)}px`;
  if (shift) scrollBy(0, shift);
}

function group(label, redraw) {
  const { title, kind } = SET_APART.get(label) ?? { title: label, kind: "known" };
  const counter = h("span", { class: "count" });
  const heading = h("h2", {}, h("span", {}, title), counter);
  const cards = h("div", { class: "results" });
  const element = h("section", { class: `group ${kind}`, "aria-label": title });

  function update(size, members, more) {
    counter.textContent = size;
    return show(element, heading, show(cards, members), more);
  }

  return { pager: new Pager(24, redraw), update };
}

/** One picture, with the buttons that correct it. `update` takes the group that it stands in. */
function card(episode, query, lesson, onTouch) {
  const { picture } = query;
  const name = baseName(picture.path);
  const image = thumbnail(() => preview(picture, { crop: episode.saved.crop, longSide: 400 }));
  const words = h("strong");
  const action = button("", act, { class: "link" });
  const verdict = h("div", { class: "verdict" }, words, action);
  const note = h("small", { class: "note", role: "status" });
  const file = h("small", { class: "muted", title: picture.path }, name);
  const element = h("article", { class: "card result", "aria-label": name });
  const chips = corrections(episode, name, teach);
  let labels = [];

  function teach(label) {
    verdict.style.minHeight = `${verdict.offsetHeight}px`; // Or a shorter text would move the buttons.
    onTouch(query);
    return lesson.teach(label);
  }

  function act() {
    onTouch(query);
    return lesson.label === null ? showWhy(episode, picture) : lesson.undo();
  }

  function update(groupLabel) {
    const { result, failure, isWaiting } = query;
    if (!result || result.error)
      return show(element, file, h("p", {}, result?.error.detail ?? failure));
    const taught = lesson.label;
    // The buttons of a card that is being corrected must not change places under the pointer.
    const offered = result.candidates.map(({ label }) => label);
    if (taught === null && !hasFocus(element)) labels = offered;
    else labels = [...new Set([...labels, ...(taught === null ? offered : [])])];
    [words.textContent, note.textContent] =
      taught === null
        ? describe(result, episode.threshold, groupLabel)
        : [lesson.isPending ? "Teaching…" : "Taught", `Now ${roleOf(taught)}`];
    if (failure && taught === null) note.textContent = "From before the last change";
    if (lesson.failure) note.textContent = `Not saved. ${lesson.failure}`;
    note.classList.toggle("bad", lesson.failure !== null);
    action.textContent = taught === null ? "Why?" : "Undo";
    action.hidden = taught === null && !offered.length;
    element.classList.toggle("taught", taught !== null);
    element.classList.toggle("stale", taught === null && Boolean(isWaiting || failure));
    return show(element, image, verdict, file, episode.mayChange && chips(labels, taught), note);
  }

  return { element, update };
}

/** Gives the verdict, and a note on what the card's group does not say. */
function describe(result, threshold, groupLabel) {
  const [label, sure] = [labelAt(result, threshold), `${certainty(result, threshold)} sure`];
  if (label !== UNKNOWN) return [sure, label === groupLabel ? "" : `Now tagged “${label}”`];
  if (isLikely(result)) return [reasonFor(result), `${sure} of “${result.candidates[0].label}”`];
  return [reasonFor(result), groupLabel === UNKNOWN ? "" : "Now unknown"];
}

function blank({ labels }) {
  const text = labels.length
    ? "Results appear here, sorted by label. What fits no label is set apart as unknown."
    : "There are no labels yet. Add examples, or drop pictures here and label them one by one.";
  return h("p", { class: "blank muted" }, text);
}
