// The dialog between dropping examples and having them in an episode, new or old.

import { INSPECT } from "../client/episode.js";
import { send } from "../client/http.js";
import { Upload, labelledImages, rememberUpload } from "../client/uploads.js";
import { LABEL_SOURCES, listFiles, noPictures } from "../files/listing.js";
import { WHOLE, boxEditor, cropOf, isWhole } from "../widgets/boxes.js";
import {
  actions,
  checkbox,
  complain,
  field,
  fileList,
  labelField,
  leftOut,
  notify,
  openDialog,
  select,
} from "../widgets/dialogs.js";
import { button, h, muted, show } from "../widgets/dom.js";
import { preview } from "../widgets/images.js";
import { count, labelTitle, percent } from "../widgets/words.js";

const LABELS_NAMED = 12;
const ID_PATTERN = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";

/** The episode is kept only if the user sees it through and something has gone in. */
export async function newEpisode(files, takenIds, scorers) {
  const form = await examplesForm(files, { labels: [], canCrop: true });
  const name = h("input", {
    value: freeId(form.exportedId ?? idFrom(files), takenIds),
    pattern: ID_PATTERN,
    title: "Letters without accents, digits, dots, dashes and underscores",
    required: true,
    autofocus: true,
  });

  const alike = h("input", { type: "checkbox" });
  let id = null;

  async function create(signal, onProgress) {
    id ??= await makeEpisode({
      id: name.value,
      ...form.settings(),
      ...(alike.checked && { scorer: INSPECT }),
    });
    const upload = new Upload(`episodes/${id}/supports`, signal, onProgress);
    await form.send(upload);
    return upload;
  }

  const address = location.hash;
  const content = [
    field("Name", name),
    form.element,
    !form.exportedId && alikeField(alike, scorers),
  ];
  const upload = await uploadDialog("New episode", content, "Create", create, () => id !== null);
  if (!id) return;
  if (upload && (upload.stored || !upload.faults.length)) {
    if (location.hash === address) location.hash = `#/${id}`;
    return;
  }
  await send({ method: "DELETE", path: `episodes/${id}` }).catch(({ message }) => {
    throw new Error(`The unfinished episode “${id}” could not be deleted. ${message}`);
  });
  notify("No episode was made.");
}

/** The plain way to choose the scorer for inspection, if the model has it. */
export function alikeField(box, scorers) {
  const more = h(
    "small",
    { class: "muted" },
    "For parts and surfaces: Kenshot then looks for small defects.",
  );
  return scorers.includes(INSPECT) && checkbox(box, "These should all look alike", h("br"), more);
}

/** It cannot be stopped, because only its answer tells whether there is an episode to take back. */
async function makeEpisode(json) {
  const call = { title: "Make the episode", episodeId: json.id, method: "POST", path: "episodes" };
  return (await send({ ...call, json })).id;
}

/** `label` is for all the pictures. */
export async function addExamples(files, episode, label) {
  const isEmpty = Object.keys(episode.saved.labels).length === 0;
  const form = await examplesForm(files, {
    labels: episode.labels,
    label,
    canCrop: episode.supports.size === 0 && !episode.saved.crop,
    keepsSettings: !isEmpty,
  });
  let hasBegun = false;

  function add(signal, onProgress) {
    hasBegun = true;
    return episode.change(async () => {
      const json = form.settings();
      const call = { title: "Change the settings", method: "PATCH", path: episode.path, json };
      if (Object.keys(json).length) await send(call);
      const upload = new Upload(`${episode.path}/supports`, signal, onProgress);
      await form.send(upload);
      return upload;
    });
  }

  const upload = await uploadDialog("Add examples", form.element, "Add", add, () => false);
  if (hasBegun && !upload)
    complain("Stopped. To finish, drop the same files under Examples again.");
}

/**
 * `work(signal, onProgress)` resolves to its upload, and may be tried again after a failure: with
 * the same answers, if `isSettled()`. Resolves to that upload, or to null, once the dialog is
 * closed and the work has ended.
 */
async function uploadDialog(title, content, action, work, isSettled) {
  const fields = h("fieldset", {}, content);
  const status = h("div", { class: "status" });
  const hasFirstField = fields.querySelector("[autofocus]") !== null;
  const submit = h("button", { class: "primary", autofocus: !hasFirstField }, action);
  const close = () => dialog.close();
  const form = h("form", { onsubmit }, fields, status, actions(button("Cancel", close), submit));
  const dialog = openDialog(title, form);
  const closing = new AbortController();
  let outcome = null;

  function onsubmit(event) {
    event.preventDefault();
    outcome = attempt();
  }

  async function attempt() {
    fields.disabled = submit.disabled = true;
    const bar = h("progress", { "aria-label": "Progress" });
    const words = muted("Sending…");
    show(status, bar, words).scrollIntoView({ block: "nearest" });
    try {
      const upload = await work(closing.signal, (done, total) => {
        bar.value = done / (total || 1); // An export may hold only words.
        words.textContent = `${done.toLocaleString("en")} of ${count(total, "file")}`;
      });
      closing.signal.throwIfAborted();
      if (upload.faults.length || corrected(upload).length) showOutcome(upload);
      else close();
      return upload;
    } catch (error) {
      show(status, h("p", { class: "bad", role: "alert" }, error.message));
      [fields.disabled, submit.disabled] = [isSettled(), false];
      if (isSettled()) submit.textContent = "Try again";
      return null;
    }
  }

  function showOutcome(upload) {
    const [{ faults }, kept] = [upload, corrected(upload)];
    const repeats = supportsOf(upload).filter(({ created }) => !created);
    const added = upload.stored - repeats.length;
    const unread = faults.length > 0 && `${count(faults.length, "file")} could not be read. `;
    const rest = added ? `${count(added, "picture")} went in.` : "Nothing was added.";
    const done = button(added ? "Continue" : "Close", close, { class: "primary" });
    show(
      form,
      h("p", { role: "alert" }, unread, rest),
      fileList([...faults, ...kept]),
      actions(done),
    );
    done.focus();
  }

  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  closing.abort();
  return outcome;
}

const supportsOf = ({ answers }) => answers.flatMap(({ supports }) => supports);

/** The pictures that were sent under a label from which the user has moved them. */
function corrected(upload) {
  const supports = supportsOf(upload).filter((each) => each.corrected);
  const detail = (label) => `It stays under “${labelTitle(label)}”, where it was moved to.`;
  return supports.map(({ id, file, label }) => ({ file: file ?? id, detail: detail(label) }));
}

/** Shows what the files hold, and asks what they leave open. */
async function examplesForm(files, { labels, label, canCrop, keepsSettings }) {
  let listing = await listFiles(files, { labelled: !label });
  const { exports, skipped } = listing;
  if (files.length && !listing.pictures.length && !exports.length) throw noPictures(skipped);
  const { id: exportedId, ...exported } = exports[0]?.settings ?? {};
  const source = select(LABEL_SOURCES, { onchange: relist });
  const sourceField = !label && listing.pictures.length > 1 && field("Labels come from", source);
  const crop =
    canCrop && listing.pictures.length > 0 && !exports.length && cropField(listing.pictures);
  const looseCount = h("span");
  const looseLabel = labelField(looseCount, labels, { autofocus: labels.length > 0 });
  const element = h("div", { class: "stack" });

  function draw() {
    const pictures = listing.pictures.map((picture) => ({
      ...picture,
      label: label ?? picture.label,
    }));
    const loose = pictures.filter(({ label }) => label === null);
    const strays = loose.filter(({ isStray }) => isStray).map(({ path }) => ({ file: path }));
    looseCount.textContent = `Label for the ${count(loose.length, "loose picture")}`;
    looseLabel.input.required = strays.length < loose.length;
    source.value = listing.options.label_from ?? "folder";
    show(
      element,
      exports.map((each) => h("p", {}, aboutExport(each, label, keepsSettings))),
      labelSummary(pictures, labels),
      sourceField,
      loose.length > 0 && looseLabel.element,
      strays.length > 0 &&
        h(
          "div",
          { class: "left-out" },
          muted("Without one, these are left out:"),
          fileList(strays),
        ),
      leftOut(skipped),
      crop && crop.element,
    );
  }

  async function relist() {
    try {
      listing = await listFiles(files, { ...listing.options, label_from: source.value });
    } finally {
      draw();
    }
  }

  async function sendAll(upload) {
    const labelled = (picture) => ({
      ...picture,
      label: label ?? picture.label ?? looseLabel.value(),
    });
    const pictures = listing.pictures.map(labelled).filter(({ label }) => label);
    upload.total = exports.reduce((sum, each) => sum + each.pictures.length, pictures.length);
    for (const each of exports) await upload.sendExport(each, label);
    await upload.sendPictures(pictures, labelledImages);
    const call = { title: "Add examples", method: "POST", path: upload.path };
    // A zip can be sent as it is only if its folders, or one label, name every picture.
    const isZipEnough = label || !looseLabel.value();
    if (pictures.length) rememberUpload(call, pictures, labelledImages, isZipEnough && { label });
    else if (exports[0]?.index.zip) rememberUpload(call, [exports[0].index], null, { label });
  }

  function settings() {
    if (crop && crop.value()) return { crop: crop.value() };
    return keepsSettings ? {} : exported;
  }

  draw();
  return { element, exportedId, settings, send: sendAll };
}

function aboutExport({ pictures }, label, keepsSettings) {
  const labels = label ? `All go under “${label}”.` : "They keep their exact labels.";
  const settings = keepsSettings
    ? "This episode keeps its own crop and η."
    : "Its crop and η come with it.";
  return `An export of ${count(pictures.length, "picture")}. ${labels} ${settings}`;
}

function labelSummary(pictures, presentLabels) {
  const labelled = pictures.filter(({ label }) => label !== null);
  const groups = [...Map.groupBy(labelled, ({ label }) => label)];
  const chip = ([label, { length }]) => {
    const isNew = presentLabels.length > 0 && !presentLabels.includes(label);
    return h(
      "li",
      { class: "chip" },
      labelTitle(label),
      h("b", {}, length),
      isNew && h("i", {}, "new"),
    );
  };
  const unnamed = groups.length - LABELS_NAMED;
  const more = unnamed > 0 && h("li", { class: "chip" }, `and ${unnamed} more`);
  return (
    groups.length > 0 && [
      h("p", {}, `${count(labelled.length, "picture")} under ${count(groups.length, "label")}:`),
      h("ul", { class: "row chips" }, groups.slice(0, LABELS_NAMED).map(chip), more),
    ]
  );
}

/** Gives {element, value()}. The crop holds whether its section is open or folded. */
function cropField(pictures) {
  let box = WHOLE;
  const size = h("b");
  const summary = h("summary", {}, "Look at only a part of each picture", size);
  const hint = "For a fixed camera. Drag over the part that matters. It cannot change afterwards.";
  const element = h("details", {}, summary, muted(hint));

  function onchange(changed) {
    box = changed;
    size.textContent = isWhole(box) ? "" : `: ${percent(box.width)} × ${percent(box.height)}`;
  }

  async function showEditor() {
    for (const picture of pictures.slice(0, 5)) {
      const image = await preview(picture).catch(() => null);
      if (!image) continue;
      const editor = boxEditor(image, onchange);
      element.append(
        editor.element,
        button("Use the whole picture", () => editor.set(WHOLE)),
      );
      return element.scrollIntoView({ block: "nearest" });
    }
  }

  element.addEventListener("toggle", showEditor, { once: true });
  return { element, value: () => (isWhole(box) ? null : cropOf(box)) };
}

/** After the one folder or zip that was dropped. */
function idFrom(files) {
  const roots = new Set(files.map(({ path }) => path.match(/^[^/]+(?=\/|\.zip$)/i)?.[0] ?? ""));
  const letters = (roots.size === 1 ? [...roots][0] : "").normalize("NFD").replace(/\p{M}/gu, "");
  return (letters.match(/[A-Za-z0-9][\w.]*/g)?.join("-") ?? "photos").slice(0, 100);
}

function freeId(wanted, takenIds) {
  let id = wanted;
  for (let number = 2; takenIds.includes(id); number++) id = `${wanted}-${number}`;
  return id;
}
