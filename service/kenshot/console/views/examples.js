// The "Examples" tab: each label with its supports, to look at, add to, relabel and remove.

import { listAll } from "../client/http.js";
import { acceptDrops, chooseFiles, dropzone } from "../files/sources.js";
import { askForLabel, offerUndo } from "../widgets/dialogs.js";
import { Pager, button, h, kept, show } from "../widgets/dom.js";
import { Selection } from "../widgets/tiles.js";
import { count, labelOrder, labelTitle, nameOf } from "../widgets/words.js";
import { addExamples } from "./enrol.js";
import { aboutLabel, addWords, describeLabel, removeLabel, renameLabel } from "./labels.js";
import { settingsPanel } from "./settings.js";

export function examplesTab(episode) {
  /** The service's list of labels, by label. */
  let written = new Map();
  const selected = new Selection(episode, "supports", draw);
  const pager = new Pager(20, draw);
  const sectionOf = kept(section);
  const list = h("div");
  const filter = h("input", { type: "search", placeholder: "Find a label", oninput: draw });
  filter.ariaLabel = filter.placeholder;
  const selectedCount = h("strong", { role: "status" });
  const selection = h(
    "div",
    { class: "card row selection" },
    selectedCount,
    button("Relabel…", relabel, { class: "primary" }),
    button("Remove", () => removeExamples(episode, [...selected])),
    button("Cancel", () => selected.untick(), { class: "quiet" }),
  );

  function draw() {
    selected.keepOnly((id) => episode.supports.has(id));
    const byLabel = Map.groupBy(episode.supports.values(), ({ label }) => label);
    const all = Object.keys(episode.saved.labels);
    const wanted = filter.value.toLowerCase();
    const labels = all.filter((label) => labelTitle(label).toLowerCase().includes(wanted));
    const [shown, more] = pager.part(labels.sort(labelOrder));
    const none =
      wanted !== "" && !labels.length && h("p", { class: "blank muted" }, "No such label.");
    show(
      list,
      shown.map((label) => sectionOf(label)(byLabel.get(label) ?? [])),
      more,
      none,
    );
    filter.hidden = all.length < 8 && !wanted;
    selection.hidden = !selected.size;
    selectedCount.textContent = `${selected.size} selected`;
  }

  /** Gives a function that shows the label's supports. */
  function section(label) {
    const pager = new Pager(20, draw);
    const take = (files) => addExamples(files, episode, label);
    const counter = h("span", { class: "count" });
    const tiles = h("div", { class: "tiles" });
    const quiet = (text, action) => button(text, action, { class: "quiet" });
    const describe = quiet("Describe", () => describeLabel(episode, written.get(label)));
    const header = h(
      "header",
      {},
      h("h2", {}, h("span", {}, labelTitle(label)), counter),
      h(
        "div",
        { class: "row" },
        quiet("Add", () => chooseFiles(take)),
        describe,
        quiet("Rename", () => renameLabel(episode, label)),
        quiet("Remove", () => removeLabel(episode, label)),
      ),
    );
    const element = h("section", { class: "card label", "aria-label": labelTitle(label) });
    acceptDrops(element, take);
    return (supports) => {
      const [shown, more] = pager.part(supports);
      counter.textContent = supports.length;
      describe.disabled = !written.has(label);
      show(
        tiles,
        shown.map((support) => selected.tile(support)),
      );
      return show(
        element,
        header,
        written.has(label) && aboutLabel(written.get(label)),
        tiles,
        more,
      );
    };
  }

  async function relabel() {
    if (await relabelExamples(episode, [...selected])) selected.untick();
  }

  const take = (files) => addExamples(files, episode);
  const hint = "A folder’s name is its label. Tick examples below to relabel or remove them.";
  const inWords = button("Add words", () => addWords(episode));
  const zone = dropzone("Drop more examples", hint, take, inWords);
  const parts = [zone, settingsPanel(episode), filter, list, selection];
  const element = h("div", { class: "supports" }, parts);
  episode.watch(["supports"], draw);
  episode.keepFresh(element, async (signal) => {
    const labels = await listAll(`${episode.path}/labels`, signal);
    written = new Map(labels.map((each) => [each.label, each]));
    draw();
  });
  return acceptDrops(element, take);
}

const described = ({ supports }, ids) =>
  ids.length === 1 ? nameOf(supports.get(ids[0])) : count(ids.length, "example");

export async function moveExamples(episode, ids, label) {
  const text = `Moved ${described(episode, ids)} to “${labelTitle(label)}”.`;
  offerUndo(episode, await episode.relabel("supports", ids, label), text);
}

/** Resolves to the label that the user has chosen, or to null. */
export async function relabelExamples(episode, ids) {
  const title = `Relabel ${described(episode, ids)}`;
  const text = "“None” makes a counter-example: a picture of something to turn away.";
  const label = await askForLabel({ title, text, action: "Relabel", labels: episode.labels });
  if (label) await moveExamples(episode, ids, label);
  return label;
}

export async function removeExamples(episode, ids) {
  const text = `Removed ${described(episode, ids)}.`;
  offerUndo(episode, await episode.remove("supports", ids), text);
}
