// The "Tag" tab: pictures come in, are sorted by label, and are corrected where they stand.

import { Lesson } from "../client/lessons.js";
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
  tagsAt,
} from "../widgets/words.js";
import { corrections, queryLayout } from "./queries.js";
import { keepAsSamples } from "./sorting.js";
import { thresholdPanel } from "./threshold.js";
import { showWhy } from "./why.js";

const FAILED = Symbol("failed");
const SET_APART = new Map([
  [UNKNOWN, { title: "Unknown", kind: "unknown" }],
  [FAILED, { title: "Could not be tagged", kind: "failed" }],
]);

export function taggingTab(episode) {
  // The slider may yet reject any result, or accept any tag. Only a rejected result has its
  // `reason`, and only accepted tags are listed.
  const query = () => ({ threshold: episode.saved.multi_label ? 1 : 0, keep: false });
  const queries = new Queries(episode, { title: "Tag pictures", route: "queries", query });
  const lessonOf = kept(({ picture }) => new Lesson(episode, picture), new WeakMap());
  const cardOf = kept((query) => card(episode, query, lessonOf(query), hold), new WeakMap());
  const groupOf = kept((label) => group(label, draw));
  const pager = new Pager(30, draw);
  const results = h("div", { class: "groups" });
  const sort = button("Sort again", release, { class: "primary" });
  /** After a correction all cards stay in their groups, or they would move under the pointer. */
  let held = new Map();
  let standsIn = new Map();
  let anchor = null;

  /** What the user has taught, or else the service's answer at the slider's threshold. */
  function labelOf(query) {
    if (!query.result || query.result.error) return FAILED;
    const [surest] = tagsAt(query.result, episode.threshold);
    return lessonOf(query).labels[0] ?? surest?.label ?? UNKNOWN;
  }

  const settled = () => queries.all.filter(({ result, failure }) => result || failure);

  function hold(query) {
    held = new Map([...standsIn].filter(([, label]) => label !== FAILED));
    anchor = cardOf(query).element;
  }

  function release() {
    [held, anchor] = [new Map(), null];
    draw();
  }

  function draw() {
    standsIn = new Map(settled().map((query) => [query, held.get(query) ?? labelOf(query)]));
    const byLabel = Map.groupBy(standsIn.keys(), (query) => standsIn.get(query));
    const labels = [...byLabel.keys()].filter((label) => !SET_APART.has(label)).sort(labelOrder);
    const [shown, more] = pager.part(labels);
    const apart = [...SET_APART.keys()].filter((label) => byLabel.has(label));
    const section = (label) => {
      const [{ pager, update }, members] = [groupOf(label), byLabel.get(label)];
      const [shown, more] = pager.part(members);
      const cards = shown.map((query) => cardOf(query).update(label));
      return update(members.length, cards, more);
    };
    const empty = !queries.all.length && blank(episode);
    keepingInView(anchor, () => {
      show(results, shown.map(section), more, apart.map(section), empty);
      sort.hidden = [...held].every(([query, label]) => labelOf(query) === label);
    });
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
    return pictures.length && keepAsSamples(episode, { pictures });
  }

  const title = "Store them without labels, to confirm whole groups under Sort";
  const keep = button("Keep to sort", keepAll, { class: "quiet", title });
  const tools = [sort, episode.mayChange && keep];
  const hint = "They are tagged, not stored.";
  const panel = thresholdPanel(episode, { hasOutlook: true });
  const element = queryLayout(episode, queries, { hint, tally, tools, results, panel });
  element.addEventListener("shown", release);
  return element;
}

/** Scrolls by as much as `change` moves `anchor`, as the notes on cards above it do. */
function keepingInView(anchor, change) {
  const before = anchor?.getBoundingClientRect();
  change();
  if (!anchor?.isConnected || before.bottom < 0 || before.top > innerHeight) return;
  scrollBy(0, anchor.getBoundingClientRect().top - before.top);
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
  const imageAt = kept((crop) => thumbnail(() => preview(picture, { crop, longSide: 400 })));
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
    if (!lesson.isTaught) return showWhy(episode, picture);
    onTouch(query);
    return lesson.undo();
  }

  function update(groupLabel) {
    const { result, failure, isWaiting } = query;
    if (!result || result.error)
      return show(element, file, h("p", {}, result?.error.detail ?? failure));
    const { isTaught, isPending } = lesson;
    // The buttons of a card that is being corrected must not change places under the pointer.
    const offered = [...tagsAt(result, episode.threshold), ...result.candidates].map(
      (x) => x.label,
    );
    const staying = isTaught || hasFocus(element) ? labels : [];
    const present = staying.filter((label) => Object.hasOwn(episode.saved.labels, label));
    labels = [...new Set([...present, ...(isTaught ? [] : offered)])];
    [words.textContent, note.textContent] = isTaught
      ? [isPending ? "Teaching…" : "Taught", `Now ${roleOf(...lesson.labels)}`]
      : describe(result, episode.threshold, groupLabel);
    if (failure && !isTaught) note.textContent = "From before the last change";
    if (lesson.failure) note.textContent = lesson.failure;
    note.classList.toggle("bad", lesson.failure !== null);
    action.textContent = isTaught ? "Undo" : "Why?";
    action.hidden = !isTaught && !offered.length;
    element.classList.toggle("taught", isTaught);
    element.classList.toggle("stale", !isTaught && Boolean(isWaiting || failure));
    const buttons = episode.mayChange && chips(labels, lesson.labels);
    return show(element, imageAt(episode.saved.crop), verdict, file, buttons, note);
  }

  return { element, update };
}

/** Gives the verdict, and a note on what the card's group does not say. */
function describe(result, threshold, groupLabel) {
  const [surest, ...others] = tagsAt(result, threshold);
  const sure = (tag) => `${certainty(tag, threshold)} sure`;
  if (surest) {
    const also = others.map((tag) => `Also “${tag.label}”, ${sure(tag)}`);
    const now = surest.label === groupLabel ? [] : [`Now tagged “${surest.label}”`];
    return [sure(surest), [...now, ...also].join("\n")];
  }
  const guess = isLikely(result) && `${sure(result)} of “${result.candidates[0].label}”`;
  return [reasonFor(result), guess || (groupLabel === UNKNOWN ? "" : "Now unknown")];
}

function blank({ labels }) {
  const text = labels.length
    ? "Results appear here, sorted by label. What fits no label is set apart as unknown."
    : "There are no labels yet. Add examples, or drop pictures here and label them one by one.";
  return h("p", { class: "blank muted" }, text);
}
