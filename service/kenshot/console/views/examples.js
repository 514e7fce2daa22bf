// The "Examples" tab: the supports by label, to look at, add to, relabel and remove.

import { INSPECT } from "../client/episode.js";
import { acceptDrops, chooseFiles, dropzone } from "../files/sources.js";
import { askForLabel, confirm, notify, openDialog } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { imageOf, thumbnail } from "../widgets/images.js";
import { baseName, count, labelOrder, labelTitle } from "../widgets/words.js";
import { addExamples, alikeField } from "./enrol.js";

export const nameOf = ({ id, file }) => (file ? baseName(file) : id);

export function examplesTab(episode) {
  const selected = new Set();
  const pager = new Pager(20, draw);
  const sectionOf = kept(section);
  const tileOf = kept(tile);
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
    button("Cancel", deselect, { class: "quiet" }),
  );

  function draw() {
    for (const id of selected) if (!episode.supports.has(id)) selected.delete(id);
    const byLabel = Map.groupBy(episode.supports.values(), ({ label }) => label);
    for (const label of episode.labelsWithoutSupports) byLabel.set(label, byLabel.get(label) ?? []);
    const wanted = filter.value.toLowerCase();
    const labels = [...byLabel.keys()].filter((label) =>
      labelTitle(label).toLowerCase().includes(wanted),
    );
    const [shown, more] = pager.part(labels.sort(labelOrder));
    const none =
      wanted !== "" && !labels.length && h("p", { class: "blank muted" }, "No such label.");
    show(
      list,
      shown.map((label) => sectionOf(label)(byLabel.get(label))),
      more,
      none,
    );
    filter.hidden = byLabel.size < 8 && !wanted;
    selection.hidden = !selected.size;
    selectedCount.textContent = `${selected.size} selected`;
  }

  /** Gives a function that shows the label's supports. */
  function section(label) {
    const pager = new Pager(20, draw);
    const take = (files) => addExamples(files, episode, label);
    const counter = h("span", { class: "count" });
    const tiles = h("div", { class: "tiles" });
    const header = h(
      "header",
      {},
      h("h2", {}, h("span", {}, labelTitle(label)), counter),
      button("Add", () => chooseFiles(take), { class: "quiet" }),
      button("Rename", () => rename(episode, label), { class: "quiet" }),
      button("Remove", () => removeLabel(episode, label), { class: "quiet" }),
    );
    const element = h("section", { class: "card label", "aria-label": labelTitle(label) });
    acceptDrops(element, take);
    return (supports) => {
      const [shown, more] = pager.part(supports);
      counter.textContent = supports.length;
      return show(
        element,
        header,
        show(
          tiles,
          shown.map(({ id }) => tileOf(id)()),
        ),
        more,
      );
    };
  }

  function tile(id) {
    const onchange = () => {
      if (box.checked) selected.add(id);
      else selected.delete(id);
      draw();
    };
    const box = h("input", {
      type: "checkbox",
      "aria-label": nameOf(episode.supports.get(id)),
      onchange,
    });
    const element = h("div", { class: "tile" }, examplePicture(episode, id), h("label", {}, box));
    return () => {
      box.checked = selected.has(id);
      return element;
    };
  }

  function deselect() {
    selected.clear();
    draw();
  }

  async function relabel() {
    const title = `Relabel ${count(selected.size, "example")}`;
    const text = "The label “unknown” makes them counter-examples.";
    const label = await askForLabel({ title, text, action: "Relabel", labels: episode.labels });
    if (!label) return;
    await moveExamples(episode, [...selected], label);
    deselect();
  }

  episode.watch(["supports"], draw);
  const take = (files) => addExamples(files, episode);
  const hint = "A folder’s name is its label. Tick examples below to relabel or remove them.";
  const zone = dropzone("Drop more examples", hint, take);
  return acceptDrops(
    h("div", { class: "supports" }, zone, scorerField(episode), filter, list, selection),
    take,
  );
}

function scorerField(episode) {
  const onchange = () =>
    episode.update("Choose the scorer", { scorer: box.checked ? INSPECT : null });
  const box = h("input", { type: "checkbox", onchange });
  episode.watch(["supports"], () => (box.checked = episode.saved.scorer === INSPECT));
  return alikeField(box, episode.scorers);
}

/** A thumbnail that opens in full. */
export function examplePicture(episode, id) {
  const name = nameOf(episode.supports.get(id));
  const load = () => episode.image(id).then(imageOf);
  const open = async () => {
    const caption = muted(
      `Under “${labelTitle(episode.supports.get(id).label)}”, as it is stored.`,
    );
    openDialog(name, [h("div", { class: "full-picture" }, await load()), caption], "wide");
  };
  return button(thumbnail(load), open, {
    class: "picture",
    title: name,
    "aria-label": `Open ${name}`,
  });
}

export async function moveExamples(episode, ids, label) {
  const what =
    ids.length === 1 ? nameOf(episode.supports.get(ids[0])) : count(ids.length, "example");
  const before = await episode.relabel(ids.map((id) => [id, label]));
  notify(`Moved ${what} to “${labelTitle(label)}”.`, { Undo: () => episode.relabel(before) });
}

export async function removeExamples(episode, ids) {
  const title = `Remove ${count(ids.length, "example")}?`;
  if (await confirm(title, "This cannot be undone.", "Remove")) await episode.remove(ids);
}

async function rename(episode, label) {
  const question = { title: `Rename “${label}”`, text: "Another label’s name merges the two." };
  const labels = episode.labels.filter((other) => other !== label);
  const renamed = await askForLabel({ ...question, action: "Rename", labels, value: label });
  if (renamed && renamed !== label) await episode.renameLabel(label, renamed);
}

async function removeLabel(episode, label) {
  await episode.refresh();
  const size = episode.saved.labels[label];
  if (size === undefined) return notify(`“${label}” is gone already.`);
  const warning = `This removes its ${count(size, "example")} and any descriptions or metadata, and cannot be undone.`;
  if (await confirm(`Remove “${labelTitle(label)}”?`, warning, "Remove"))
    await episode.removeLabel(label);
}
