// The dialog between dropping labelled pictures and having them in an episode.

import { Upload, labelledImages, rememberUpload } from "../client/uploads.js";
import {
  LABEL_SOURCES,
  listFiles,
  noPictures,
  picturesOf,
  severalExports,
} from "../files/listing.js";
import {
  actions,
  checkbox,
  field,
  fileList,
  labelField,
  leftOut,
  notify,
  offerUndo,
  openDialog,
  select,
} from "../widgets/dialogs.js";
import { button, h, muted, show } from "../widgets/dom.js";
import { count, labelTitle, listed } from "../widgets/words.js";
import { cropField } from "./settings.js";

const LABELS_NAMED = 12;
const KINDS = { picture: "example", sample: "unsorted picture", validation: "validation picture" };

/** Hands `use` the pictures of a drop, unless that is an export, which restores an empty episode. */
export const unlessRestoring = (episode, use) => async (files) => {
  const listing = await listFiles(files, { labelled: false });
  const restores = listing.exports.length && episode.isEmpty && episode.mayChange;
  return restores ? addExamples(files, episode) : use(picturesOf(listing));
};

/** `label` is for all the pictures. */
export async function addExamples(files, episode, label) {
  await episode.refresh();
  const { labels, isEmpty, hasPictures, saved } = episode;
  const crop = hasPictures ? undefined : saved.crop;
  const form = await examplesForm(files, { labels, label, crop, isEmpty });
  let upload = null;

  async function add(signal, onProgress) {
    upload ??= form.fill(new Upload(episode.id, "examples"));
    const json = form.settings();
    const call = { title: "Set the crop", method: "PATCH", path: episode.path, json };
    const write = async (action) => {
      if ("crop" in json && json.crop !== episode.saved.crop) await action.send(call);
      await upload.run(signal, onProgress);
    };
    await episode.change(write, { action: upload.action });
    return upload;
  }

  const isDone = await uploadDialog("Add examples", form.element, "Add", add, () => upload);
  if (isDone) offerUndo(episode, upload.action, wentIn(upload));
  else if (upload) {
    const text = "Stopped. To finish, drop the same files under Examples again.";
    notify(text, { Undo: () => episode.undo(upload.action) });
  }
}

/**
 * `work(signal, onProgress)` resolves to its upload, and may be tried again after a failure: with
 * the same answers, if it `hasBegun()`. Resolves to whether it has finished, once the dialog is
 * closed and the work has ended.
 */
export async function uploadDialog(title, content, action, work, hasBegun) {
  const fields = h("fieldset", {}, content);
  const status = h("div", { class: "status" });
  const hasFirstField = fields.querySelector("[autofocus]") !== null;
  const submit = h("button", { class: "primary", autofocus: !hasFirstField }, action);
  const close = () => dialog.close();
  const form = h("form", { onsubmit }, fields, status, actions(button("Cancel", close), submit));
  const dialog = openDialog(title, form);
  const closing = new AbortController();
  let outcome = false;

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
      return true;
    } catch (error) {
      show(status, h("p", { class: "bad", role: "alert" }, error.message));
      [fields.disabled, submit.disabled] = [Boolean(hasBegun()), false];
      if (hasBegun()) submit.textContent = "Try again";
      submit.focus();
      return false;
    }
  }

  function showOutcome(upload) {
    const { faults } = upload;
    const unread = faults.length > 0 && `${count(faults.length, "file")} could not be read. `;
    const done = button(added(upload) ? "Continue" : "Close", close, { class: "primary" });
    show(
      form,
      h("p", { role: "alert" }, unread, wentIn(upload)),
      fileList([...faults, ...corrected(upload)]),
      actions(done),
    );
    done.focus();
  }

  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  closing.abort();
  return outcome;
}

const supportsOf = ({ answers }) => answers.flatMap(({ supports = [] }) => supports);

const added = (upload) => upload.stored - supportsOf(upload).filter((s) => !s.created).length;

const wentIn = (upload) =>
  added(upload) ? `${count(added(upload), "picture")} went in.` : "Nothing was added.";

/** The pictures that were sent under a label from which the user has moved them. */
function corrected(upload) {
  const supports = supportsOf(upload).filter((each) => each.corrected);
  const detail = (label) => `It stays under “${labelTitle(label)}”, where it was moved to.`;
  return supports.map(({ id, file, label }) => ({ file: file ?? id, detail: detail(label) }));
}

/**
 * Shows what the files hold, and asks what they leave open. `crop` is the episode's, or undefined
 * if that can no longer change. Gives {element, exportedId, settings(), fill(upload)}.
 */
export async function examplesForm(files, { labels, label, crop, isEmpty }) {
  let listing = await listFiles(files, { labelled: !label });
  const { exports, skipped } = listing;
  if (exports.length > 1) throw severalExports();
  if (files.length && !listing.pictures.length && !exports.length) throw noPictures(skipped);
  const exported = exports[0] && exportField(exports[0], label, isEmpty);
  const source = select(LABEL_SOURCES, { onchange: relist });
  const sourceField =
    !label && !exported && listing.pictures.length > 1 && field("Labels come from", source);
  const cropping =
    crop !== undefined && files.length > 0 && !exported && cropField(listing.pictures, crop);
  const looseCount = h("span");
  const looseLabel = labelField(looseCount, labels, { autofocus: labels.length > 0 });
  const element = h("div", { class: "stack" });

  function draw() {
    const pictures = listing.pictures.map((each) => ({ ...each, label: label ?? each.label }));
    const loose = pictures.filter(({ label }) => label === null);
    const strays = loose.filter(({ kind }) => kind === "stray").map(({ path }) => ({ file: path }));
    looseCount.textContent = `Label for the ${count(loose.length, "loose picture")}`;
    looseLabel.input.required = strays.length < loose.length;
    source.value = listing.options.label_from ?? "folder";
    show(
      element,
      exported?.element,
      labelSummary([...(label ? [] : (exports[0]?.pictures ?? [])), ...pictures], labels),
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
      cropping && cropping.element,
    );
  }

  async function relist() {
    try {
      listing = await listFiles(files, { ...listing.options, label_from: source.value });
    } finally {
      draw();
    }
  }

  function fill(upload) {
    const labelled = (each) => ({ ...each, label: label ?? each.label ?? looseLabel.value() });
    const pictures = listing.pictures.map(labelled).filter(({ label }) => label);
    const call = { method: "POST", path: `episodes/${upload.episodeId}/supports` };
    exported?.fill(upload);
    upload.addPictures(call, pictures, labelledImages);
    // A zip can be sent as it is only if its folders, or one label, name every picture.
    const isZipEnough = label || !looseLabel.value();
    const step = { ...call, title: "Add examples" };
    rememberUpload(step, pictures, labelledImages, isZipEnough && { label });
    return upload;
  }

  draw();
  const settings = () => (cropping ? { crop: cropping.value() } : {});
  return { element, exportedId: exports[0]?.settings.id, settings, fill };
}

/** An export restores an empty episode. To another it adds, unless the user says otherwise. */
function exportField({ index, pictures }, label, isEmpty) {
  const byKind = Object.groupBy(pictures, ({ kind }) => kind);
  const parts = Object.entries(byKind).map(([kind, { length }]) => count(length, KINDS[kind]));
  const replaces = h("input", { type: "checkbox", checked: isEmpty });
  const outcome = label
    ? `Its examples go under “${label}”, and nothing else of it is added.`
    : isEmpty && "Its labels and settings come with it.";
  const element = [
    h("p", {}, `An export of ${listed(parts) || "labels without pictures"}. `, outcome),
    !outcome && checkbox(replaces, "Replace this episode with it, settings and all"),
  ];

  function fill(upload) {
    const path = `episodes/${upload.episodeId}`;
    const call = replaces.checked
      ? { method: "PUT", path }
      : { method: "POST", path: `${path}/supports`, query: { label } };
    upload.addExport(call, index, label ? (byKind.picture ?? []) : pictures);
    if (index.zip && !label) rememberUpload({ ...call, title: "Bring in the export" }, [index]);
  }

  return { element, fill };
}

function labelSummary(pictures, presentLabels) {
  const labelled = pictures.filter(({ label, kind }) => label !== null && kind !== "validation");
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
