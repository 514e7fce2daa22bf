// The dialog between dropping examples and having them in an episode, new or old.

import { addSupports, createEpisode } from "../client/enrolment.js";
import { send } from "../client/http.js";
import { findPictures } from "../files/pictures.js";
import { cropEditor } from "../widgets/crop.js";
import { actions, openDialog } from "../widgets/dialog.js";
import { button, h, show } from "../widgets/dom.js";
import { complain } from "../widgets/notices.js";
import { count, supportLabel } from "../widgets/words.js";

const LABELS_NAMED = 12;

/** Into `episode`, or else into a new one. `label` is for all the pictures. */
export async function enrol(entries, { episode, label, takenIds }) {
  const { pictures, skipped } = await findPictures(entries);
  if (entries.length && !pictures.length) throw new Error("None of those files is a picture.");
  const plain = pictures.filter(({ isZip }) => !isZip);
  if (label) for (const picture of plain) picture.label = label;
  const loose = plain.filter((picture) => picture.label === null);

  const name = !episode && nameBox(suggestedId(entries, takenIds));
  const looseLabel = h("input", { required: true, maxlength: 200, autofocus: Boolean(episode) });
  const canCrop = plain.length > 0 && plain.length === pictures.length && !episode?.supports.size;
  const crop = canCrop && !episode?.saved.crop && cropEditor(plain);
  const status = h("div", { class: "status" });
  const go = episode ? "Add" : "Create";
  const submit = h("button", { class: "primary", autofocus: Boolean(episode) }, go);
  const fields = h(
    "fieldset",
    {},
    name && h("label", { class: "field" }, "Name", name),
    summary(pictures, skipped),
    loose.length > 0 &&
      h(
        "label",
        { class: "field" },
        `Label for the ${count(loose.length, "loose picture")}`,
        looseLabel,
      ),
    crop && crop.element,
  );
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form", { onsubmit }, fields, status, actions(cancel, submit));
  const dialog = openDialog(episode ? "Add examples" : "New episode", form);
  const closing = new AbortController();
  let id = episode?.id;
  let unsent = pictures;

  dialog.addEventListener("close", () => {
    closing.abort();
    if (episode) episode.refresh();
    else if (id) location.hash = `#/${id}`;
  });

  async function onsubmit(event) {
    event.preventDefault();
    fields.disabled = submit.disabled = true;
    try {
      const faults = await upload();
      if (faults.length) showFaults(faults);
      else dialog.close();
    } catch (error) {
      if (closing.signal.aborted) return complain("Stopped. Drop the same files again to finish.");
      show(status, h("p", { class: "bad", role: "alert" }, error.message));
      fields.disabled = submit.disabled = false;
      if (name && id) name.disabled = true;
    }
  }

  async function upload() {
    const bar = h("progress", { max: pictures.length || 1, "aria-label": "Progress" });
    const words = h("p", { class: "muted" }, "Starting…");
    show(status, bar, words);
    const region = crop ? crop.value() : null;
    for (const picture of loose) picture.label = looseLabel.value;
    if (!id) {
      const zip = pictures.find(({ isZip }) => isZip);
      ({ id } = await createEpisode(name.value, region, zip));
      unsent = pictures.filter((picture) => picture !== zip);
    } else if (region) {
      const path = `episodes/${id}`;
      await send({ title: "Set the crop", method: "PATCH", path, json: { crop: region } });
    }
    const advance = (sent) => {
      bar.value += sent;
      words.textContent = `${bar.value.toLocaleString("en")} of ${count(pictures.length, "file")}`;
    };
    return addSupports(id, unsent, advance, closing.signal);
  }

  function showFaults(faults) {
    const line = ({ file, detail }) => h("li", {}, h("strong", {}, file), ": ", detail);
    const done = button("Continue", () => dialog.close(), { class: "primary" });
    const heading = `${count(faults.length, "file")} could not be read. The rest went in.`;
    const list = h("ul", { class: "faults" }, faults.map(line));
    show(form, h("p", { role: "alert" }, heading), list, actions(done));
    done.focus();
  }
}

function nameBox(value) {
  const pattern = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";
  const title = "Letters without accents, digits, dots, dashes and underscores";
  return h("input", { value, pattern, title, required: true, autofocus: true });
}

/** After the one folder or zip that was dropped. */
function suggestedId(entries, takenIds) {
  const roots = new Set(entries.map(({ path }) => path.match(/^[^/]+(?=\/|\.zip$)/i)?.[0] ?? ""));
  const letters = (roots.size === 1 ? [...roots][0] : "").normalize("NFD").replace(/\p{M}/gu, "");
  const stem = (letters.match(/[A-Za-z0-9]+/g)?.join("-") ?? "photos").slice(0, 100);
  let id = stem;
  for (let number = 2; takenIds.includes(id); number++) id = `${stem}-${number}`;
  return id;
}

function summary(pictures, skipped) {
  const labelled = pictures.filter(({ label }) => label);
  const groups = [...Map.groupBy(labelled, ({ label }) => label)];
  const zips = pictures.filter(({ isZip }) => isZip);
  const chip = (text, number) => h("li", { class: "chip" }, text, number && h("b", {}, number));
  const unnamed = groups.length - LABELS_NAMED;
  return [
    groups.length > 0 &&
      h("p", {}, `${count(labelled.length, "picture")} under ${count(groups.length, "label")}:`),
    h(
      "ul",
      { class: "row chips" },
      groups.slice(0, LABELS_NAMED).map(([label, all]) => chip(supportLabel(label), all.length)),
      unnamed > 0 && chip(`and ${unnamed} more`),
      zips.map(({ path }) => chip(path)),
    ),
    skipped.length > 0 &&
      h("p", { class: "muted" }, `Left out, as not pictures: ${count(skipped.length, "file")}.`),
  ];
}
