// The "Examples" tab: the supports by label, to add to, relabel and remove.

import { baseName } from "../files/pictures.js";
import { acceptDrops, chooseFiles } from "../files/sources.js";
import { askForLabel, confirm } from "../widgets/dialog.js";
import { button, h, show } from "../widgets/dom.js";
import { dropzone } from "../widgets/dropzone.js";
import { imageOf, thumbnail } from "../widgets/image.js";
import { Paging } from "../widgets/paging.js";
import { count, labelOrder, supportLabel } from "../widgets/words.js";
import { enrol } from "./enrol.js";

export function supportsTab(episode) {
  const selected = new Set();
  const paging = new Paging(draw);
  const list = h("div");
  const selection = h("div", { class: "card row selection", hidden: true });
  const filter = h("input", { type: "search", placeholder: "Find a label", oninput: draw });
  filter.ariaLabel = filter.placeholder;

  function draw() {
    const byLabel = Map.groupBy(episode.supports.values(), ({ label }) => label);
    const isWanted = (label) =>
      supportLabel(label).toLowerCase().includes(filter.value.toLowerCase());
    const labels = [...byLabel.keys()].filter(isWanted).sort(labelOrder);
    const [shown, more] = paging.part("labels", labels, 20);
    const none =
      filter.value && !labels.length ? h("p", { class: "blank muted" }, "No such label.") : null;
    show(
      list,
      shown.map((label) => section(label, byLabel.get(label))),
      more,
      none,
    );
    filter.hidden = byLabel.size < 8 && !filter.value;
    for (const id of selected) if (!episode.supports.has(id)) selected.delete(id);
    drawSelection();
  }

  function section(label, supports) {
    const [shown, more] = paging.part(`label ${label}`, supports, 20);
    const take = (entries) => enrol(entries, { episode, label });
    const action = (text, onclick) =>
      button(text, onclick, { class: "quiet", "data-key": `${text} ${label}` });
    const element = h(
      "section",
      { class: "card label", "aria-label": supportLabel(label) },
      h(
        "header",
        {},
        h(
          "h2",
          {},
          h("span", {}, supportLabel(label)),
          h("span", { class: "count" }, supports.length),
        ),
        action("Add", () => chooseFiles(take)),
        action("Rename", () => rename(label)),
        action("Remove", () => removeLabel(label, supports.length)),
      ),
      h("div", { class: "tiles" }, shown.map(tile)),
      more,
    );
    return acceptDrops(element, take);
  }

  function tile({ id, file }) {
    const name = file ? baseName(file) : id;
    const onchange = ({ target }) => {
      if (target.checked) selected.add(id);
      else selected.delete(id);
      drawSelection();
    };
    const attributes = { checked: selected.has(id), "aria-label": name, "data-key": id, onchange };
    const box = h("input", { type: "checkbox", ...attributes });
    return h(
      "label",
      { class: "tile", title: name },
      thumbnail(() => episode.image(id).then(imageOf)),
      box,
    );
  }

  function drawSelection() {
    selection.hidden = !selected.size;
    show(
      selection,
      h("strong", { role: "status" }, `${selected.size} selected`),
      button("Relabel…", relabel, { class: "primary" }),
      button("Remove", remove),
      button("Cancel", deselect, { class: "quiet" }),
    );
  }

  function deselect() {
    selected.clear();
    draw();
  }

  async function relabel() {
    const title = `Relabel ${count(selected.size, "example")}`;
    const text = "The label “unknown” makes them counter-examples.";
    const label = await askForLabel({
      title,
      text,
      action: "Relabel",
      suggestions: episode.labels,
    });
    if (!label) return;
    await episode.relabel([...selected], label);
    deselect();
  }

  async function remove() {
    const title = `Remove ${count(selected.size, "example")}?`;
    if (await confirm(title, "This cannot be undone.", "Remove"))
      await episode.remove([...selected]);
  }

  async function rename(label) {
    const question = { title: `Rename “${label}”`, text: "Another label’s name merges the two." };
    const renamed = await askForLabel({ ...question, action: "Rename", value: label });
    if (renamed) await episode.renameLabel(label, renamed);
  }

  async function removeLabel(label, size) {
    const warning = `This removes its ${count(size, "example")}, and cannot be undone.`;
    if (await confirm(`Remove “${label}”?`, warning, "Remove")) await episode.removeLabel(label);
  }

  episode.watch(["supports"], draw);
  const take = (entries) => enrol(entries, { episode });
  const hint = "A folder’s name is its label. Select examples below to relabel or remove them.";
  const zone = dropzone("Drop more examples", hint, take);
  return acceptDrops(h("div", { class: "supports" }, zone, filter, list, selection), take);
}
