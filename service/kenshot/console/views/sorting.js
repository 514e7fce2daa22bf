// The "Sort" tab: the samples, grouped by the tags that they get, to confirm or correct in groups.

import { listAll } from "../client/http.js";
import { Upload, images, rememberUpload } from "../client/uploads.js";
import { acceptDrops, dropzone } from "../files/sources.js";
import { askForLabel, notify, offerUndo, tellOfLeftOut } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { Selection } from "../widgets/tiles.js";
import { UNKNOWN, certainty, count, labelOrder, quoted, someOf, tagsAt } from "../widgets/words.js";
import { unlessRestoring } from "./enrol.js";

// While photos arrive, the groups are read again after so many, and then after twice as many.
const FIRST_GLIMPSE = 16;
// Up to this doubt, a photo without a tag names its best guess.
const NEAR_MISS = 0.8;

/** By episode: photos that were dropped before its page was there. */
const awaited = new Map();

export const sortOnArrival = (id, photos) => awaited.set(id, photos);

export function sortingTab(episode) {
  /** Null until they arrive. */
  let samples = null;
  const groupOf = kept((label) => group(episode, label, draw, drop));
  const pager = new Pager(20, draw);
  const groups = h("div", { class: "stack" });
  const guide = muted(
    "Tick the wrong ones and move them, then confirm the rest. Kenshot learns from both.",
  );
  const progress = h("div", { class: "row tally muted", role: "status" });

  function draw() {
    const { threshold } = episode.saved;
    const members = (samples ?? []).flatMap((sample) => {
      const tags = tagsAt(sample.result, threshold);
      const none = { label: UNKNOWN, unknown_score: sample.result.unknown_score };
      return (tags.length ? tags : [none]).map((tag) => ({ sample, tag }));
    });
    members.sort((a, b) => a.tag.unknown_score - b.tag.unknown_score);
    const byLabel = Map.groupBy(members, ({ tag }) => tag.label);
    const [shown, more] = pager.part([...byLabel.keys()].sort(labelOrder));
    const sections = shown.map((label) => groupOf(label)(byLabel.get(label)));
    const unseen = episode.labels.filter((x) => !byLabel.has(x) && !episode.saved.labels[x]);
    const remedy = "Move a few there yourself, or describe it in other words under Examples.";
    const missing =
      unseen.length > 0 && muted(`No photo was tagged ${someOf(unseen.map(quoted))}. ${remedy}`);
    show(groups, members.length ? [guide, missing, sections, more] : blank(episode, samples));
  }

  /** They go at once, so that they cannot be sent twice. */
  function drop(ids) {
    const gone = new Set(ids);
    samples = samples.filter(({ id }) => !gone.has(id));
    draw();
  }

  async function keep(photos) {
    const [bar, words] = [h("progress", { "aria-label": "Progress" }), h("span")];
    let nextGlimpse = FIRST_GLIMPSE;
    progress.append(words, bar);
    await keepAsSamples(episode, photos, (done, total) => {
      words.textContent = `Looking at your photos: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
      bar.value = done / total;
      if (done < nextGlimpse || done === total) return;
      nextGlimpse = 2 * done;
      reload();
    }).finally(() => [words, bar].forEach((each) => each.remove()));
  }

  const take = unlessRestoring(episode, keep);
  const hint = "Any heap will do. Kenshot keeps a small copy of each, and groups them by tag.";
  const zone = dropzone("Drop photos to sort", hint, take);
  const element = h("div", { class: "sorting" }, zone, progress, groups);
  const reload = episode.keepFresh(element, async (signal) => {
    groups.classList.add("stale");
    samples = await listAll(`${episode.path}/samples`, signal);
    groups.classList.remove("stale");
    draw();
  });
  draw();
  if (awaited.has(episode.id)) keep(awaited.get(episode.id));
  awaited.delete(episode.id);
  return acceptDrops(element, take);
}

/** Gives a function that shows its members, each {sample, tag}. */
function group(episode, label, redraw, onGone) {
  const isKnown = label !== UNKNOWN;
  const title = isKnown ? label : "No tag";
  const selected = new Selection(episode, "samples", redraw);
  const pager = new Pager(40, redraw);
  const counter = h("span", { class: "count" });
  const tiles = h("div", { class: "tiles" });
  const confirm = button("", () => give(label, chosen()), { class: "primary" });
  const move = button("", moveChosen);
  const discard = button("", discardChosen, { class: "quiet" });
  const header = h(
    "header",
    {},
    h("h2", {}, h("span", {}, title), counter),
    h("div", { class: "row" }, isKnown && confirm, move, discard),
  );
  const kind = isKnown ? "" : "unknown";
  const element = h("section", { class: `card label ${kind}`, "aria-label": title });
  let all = [];

  /** The ticked ones, or all if none is. */
  const chosen = () => (selected.size ? [...selected] : all);

  async function give(label, ids) {
    onGone(ids);
    const role = label === UNKNOWN ? "the counter-examples" : `the examples of ${quoted(label)}`;
    const action = await episode.relabel("samples", ids, label);
    offerUndo(episode, action, `Added ${count(ids.length, "photo")} to ${role}.`);
  }

  async function moveChosen() {
    const ids = chosen();
    const title = ids.length === 1 ? "What is this photo?" : `What are these ${ids.length} photos?`;
    const text =
      "Type one of your labels, a new one, or “None” if no label should get such photos.";
    const label = await askForLabel({ title, text, action: "Move", labels: episode.labels });
    if (label) await give(label, ids);
  }

  async function discardChosen() {
    const ids = chosen();
    onGone(ids);
    const action = await episode.remove("samples", ids);
    offerUndo(episode, action, `Discarded ${count(ids.length, "photo")}.`);
  }

  return (members) => {
    all = members.map(({ sample }) => sample.id);
    selected.keepOnly((id) => all.includes(id));
    const which = selected.size || "all";
    confirm.textContent = `Confirm ${which}`;
    move.textContent = `Move ${which}…`;
    discard.textContent = `Discard ${which}`;
    counter.textContent = members.length;
    const [shown, more] = pager.part(members);
    show(
      tiles,
      shown.map(({ sample, tag }) =>
        selected.tile(sample, caption(sample, tag, episode.saved.threshold)),
      ),
    );
    return show(element, header, tiles, more);
  };
}

function caption({ result }, tag, threshold) {
  const sure = `${certainty(tag, threshold)} sure`;
  if (tag.label !== UNKNOWN) return sure;
  return tag.unknown_score < NEAR_MISS ? `${sure} of ${quoted(result.candidates[0].label)}` : "";
}

function blank({ labels, saved, supports }, samples) {
  if (!samples && saved.samples) return h("p", { class: "blank muted" }, "Sorting…");
  const text = supports.size
    ? "Nothing is left to sort. What you have confirmed is under Examples."
    : labels.length
      ? `Drop your photos above. Kenshot will look for ${someOf(labels.map(quoted))}.`
      : "There are no labels yet. Drop photos above, then tick some and move them to a new label.";
  return h("p", { class: "blank muted" }, text);
}

const tellProgress = (done, total) => notify(`Keeping photos: ${done} of ${total}…`);

export async function keepAsSamples(
  episode,
  { pictures, skipped = [] },
  onProgress = tellProgress,
) {
  const upload = new Upload(episode.id, "sort");
  const call = { method: "POST", path: `${episode.path}/samples` };
  upload.addPictures(call, pictures, images);
  rememberUpload({ ...call, title: "Keep photos to sort" }, pictures, images);
  // A heap takes minutes, and the user's other changes do not wait for it.
  await upload.run(episode.signal, onProgress).finally(() => episode.refresh());
  const added = upload.answers.flatMap(({ samples }) => samples).filter(({ created }) => created);
  const known = upload.stored - added.length;
  const before = known ? ` The episode had ${known} already.` : "";
  offerUndo(episode, upload.action, `Kept ${count(added.length, "new photo")} to sort.${before}`);
  tellOfLeftOut(upload.faults, skipped);
}
