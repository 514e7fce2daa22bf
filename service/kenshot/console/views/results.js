// The "Tag pictures" tab: queries come in, and are sorted by label.

import { findPictures } from "../files/pictures.js";
import { acceptDrops, acceptPastes } from "../files/sources.js";
import { takePhoto } from "../widgets/camera.js";
import { button, h, keepingFocus, show } from "../widgets/dom.js";
import { dropzone } from "../widgets/dropzone.js";
import { complain } from "../widgets/notices.js";
import { Paging } from "../widgets/paging.js";
import { count, labelOrder } from "../widgets/words.js";
import { resultCard } from "./result-card.js";
import { thresholdPanel } from "./threshold.js";

export function resultsTab(episode) {
  const { queries } = episode;
  const cards = new WeakMap();
  const paging = new Paging(draw);
  const tally = h("span", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const clear = button("Clear", () => queries.clear(), { class: "quiet" });
  const status = h("div", { class: "row tally muted" }, tally, bar, clear);
  const groups = h("div", { class: "groups" });
  let layout = [];

  async function take(entries) {
    const { pictures } = await findPictures(entries);
    const usable = pictures.filter(({ isZip }) => !isZip);
    if (usable.length < pictures.length) complain("Unpack that zip first, and drop its pictures.");
    else if (!usable.length) complain("None of those files is a picture.");
    if (usable.length) await queries.add(usable);
  }

  function update() {
    const byLabel = sorted();
    const size = (label) => byLabel.get(label)?.length ?? 0;
    const answered = [...byLabel.values()].flat();
    const labelled = answered.length - size("unknown") - size(null);
    const total = count(queries.all.length, "picture");
    tally.textContent = `${total}: ${labelled} labelled, ${size("unknown")} unknown`;
    status.hidden = !queries.all.length;
    bar.hidden = !queries.waiting.size;
    bar.value = 1 - queries.waiting.size / (queries.all.length || 1);

    // Cards are moved only if they must be, since a move can swallow a click.
    const before = layout;
    layout = [...byLabel].flat(2);
    const isSame = before.length === layout.length && layout.every((part, n) => part === before[n]);
    if (isSame && answered.length) for (const query of answered) cards.get(query)?.();
    else draw();
  }

  function sorted() {
    const answered = queries.all.filter(({ result }) => result);
    return Map.groupBy(answered, (query) => queries.labelOf(query));
  }

  function draw() {
    const byLabel = sorted();
    const labels = [...byLabel.keys()].filter((label) => ![null, "unknown"].includes(label));
    const [shown, more] = paging.part("labels", labels.sort(labelOrder), 30);
    const section = (label) => byLabel.has(label) && group(label, byLabel.get(label));
    keepingFocus(groups, () => {
      show(groups, shown.map(section), more, section("unknown"), section(null));
    });
    if (!queries.all.length) groups.append(blank(episode));
  }

  function group(label, members) {
    const [shown, more] = paging.part(`group ${label}`, members, 24);
    const title = label === "unknown" ? "Unknown" : (label ?? "Could not be tagged");
    const kind = label === null ? "failed" : label === "unknown" ? "unknown" : "known";
    return h(
      "section",
      { class: `group ${kind}`, "aria-label": title },
      h("h2", {}, h("span", {}, title), h("span", { class: "count" }, members.length)),
      h("div", { class: "results" }, shown.map(cardOf)),
      more,
    );
  }

  function cardOf(query) {
    if (!cards.has(query)) cards.set(query, resultCard(episode, query));
    return cards.get(query)();
  }

  episode.watch(["queries", "threshold"], update);
  const camera = button("Take a photo", () => takePhoto(take));
  const zone = dropzone("Drop or paste pictures", "They are tagged, not stored.", take, camera);
  const answers = h("div", { class: "answers" }, status, groups);
  const element = h("div", { class: "tagging" }, zone, thresholdPanel(episode), answers);
  acceptPastes(element, take, episode.signal);
  return acceptDrops(element, take);
}

function blank({ labels }) {
  const text = labels.length
    ? "Results appear here, sorted by label. What fits no label is set apart as unknown."
    : "There are no labels yet. Add examples, or drop pictures here and label them one by one.";
  return h("p", { class: "blank muted" }, text);
}
