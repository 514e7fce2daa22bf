// Dialogs and notices. The browser keeps the focus in a dialog, and gives it back afterwards.

import { button, h, show } from "./dom.js";
import { UNKNOWN, count, wordsIn } from "./words.js";

const NOTICE_SECONDS = 4;
const tray = document.querySelector("#notices");
let labelFields = 0;

export function openDialog(title, content, kind = "") {
  const close = button("×", () => dialog.close(), { class: "close", "aria-label": "Close" });
  const dialog = h(
    "dialog",
    { class: kind, "aria-label": title, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), close),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** For when the user goes elsewhere. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

export const hasDialog = () => document.querySelector("dialog[open]") !== null;

/** Says what is wrong with a field in our own words. `faultOf` gives them for a value, or false. */
export function checked(input, faultOf) {
  const check = () => input.setCustomValidity(faultOf(input.value) || "");
  input.addEventListener("input", check);
  check();
  return input;
}

export const wordsInput = (attributes) =>
  checked(
    h("input", { placeholder: "dog, pizza, receipt", autocomplete: "off", ...attributes }),
    (text) => !wordsIn(text).length && "Type a word or a few, with commas between them.",
  );

export const actions = (...buttons) => h("footer", { class: "actions" }, buttons);

export const field = (name, input) => h("label", { class: "field" }, name, input);

export const checkbox = (input, ...text) =>
  h("label", { class: "check" }, input, h("span", {}, text));

/** From a mapping of values to their names, or from a list, whose values are its positions. */
export function select(names, attributes) {
  const option = ([value, name]) => h("option", { value }, name);
  return h("select", attributes, Object.entries(names).map(option));
}

/**
 * Resolves to whether the user submitted the form. If `save` fails, the dialog stays open and says
 * why, so that nothing typed is lost.
 */
export function ask(title, content, action, { kind = "", size, save = () => {} } = {}) {
  return new Promise((resolve) => {
    async function onsubmit(event) {
      event.preventDefault();
      if (form.ariaBusy === "true") return;
      form.ariaBusy = true;
      try {
        await save();
        dialog.close("yes");
      } catch (error) {
        show(status, h("p", { class: "bad", role: "alert" }, error.message)).scrollIntoView();
      }
      form.ariaBusy = false;
    }

    const status = h("div", { class: "status" });
    const cancel = button("Cancel", () => dialog.close());
    const submit = h("button", { class: `primary ${kind}` }, action);
    const form = h("form", { onsubmit }, content, status, actions(cancel, submit));
    const dialog = openDialog(title, form, size);
    dialog.querySelector("input[autofocus]")?.select();
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

/** For what cannot be undone. */
export const confirm = (title, text, action) =>
  ask(title, h("p", {}, text), action, { kind: "danger" });

/** Resolves to the label, or to null if the user backs out. */
export async function askForLabel({ title, text, action, labels, value }) {
  const label = labelField("Label", labels, { value, autofocus: true });
  return (await ask(title, [h("p", {}, text), label.element], action)) ? label.value() : null;
}

/**
 * Suggests `labels`, and takes one of them for a text that differs from it only in case. "None" is
 * taken as the button of that name would be.
 */
export function labelField(name, labels, attributes) {
  const list = `labels-${labelFields++}`;
  const rules = { required: true, maxlength: 200, pattern: ".*\\S.*", title: "More than spaces" };
  const input = h("input", { ...rules, list, autocomplete: "off", oninput, ...attributes });
  const useTwin = h("input", { type: "checkbox", checked: true });
  const meaning = h("span");
  const offer = checkbox(useTwin, meaning);
  offer.hidden = true;
  let twin;

  function oninput() {
    const typed = input.value.trim();
    const isTwin = (label) => label.toLowerCase() === typed.toLowerCase();
    twin = !labels.includes(typed) && (labels.find(isTwin) ?? (isTwin("None") && UNKNOWN));
    offer.hidden = !twin;
    meaning.textContent =
      twin === UNKNOWN ? "It has none of the labels" : `Use the existing label “${twin}”`;
  }

  const options = labels.map((value) => h("option", { value }));
  return {
    element: h(
      "div",
      { class: "field" },
      field(name, input),
      h("datalist", { id: list }, options),
      offer,
    ),
    input,
    value: () => (useTwin.checked && twin) || input.value.trim(),
  };
}

/** Names files, each with what is wrong with it if that is known. `files` are {file, detail}. */
export function fileList(files) {
  const line = ({ file, detail }) => h("li", {}, h("strong", {}, file), detail && `: ${detail}`);
  return h("ul", { class: "files" }, files.map(line));
}

/** Counts the files that are not pictures, and opens to name them. */
export function leftOut(paths) {
  const summary = h("summary", {}, `Left out, as not pictures: ${count(paths.length, "file")}`);
  const attributes = { class: "left-out", open: paths.length <= 5 };
  return (
    paths.length > 0 && h("details", attributes, summary, fileList(paths.map((file) => ({ file }))))
  );
}

export function tellOfLeftOut(faults, skipped) {
  if (!faults.length && !skipped.length) return;
  openDialog("Some files were not kept", [fileList(faults), leftOut(skipped)]);
}

/** `offers` maps the names of buttons to their actions. With any, it stays until dismissed. */
export function notify(text, offers) {
  const notice = post(text, offers && { ...offers, Dismiss() {} });
  if (!offers) setTimeout(() => notice.remove(), NOTICE_SECONDS * 1000);
}

/** Says what an action of the user has done, and offers to take it back. */
export function offerUndo(episode, action, text) {
  const undo = () => episode.undo(action).then(() => notify("Undone."));
  notify(text, action.changes.length ? { Undo: undo } : undefined);
}

export function complain(text, offers) {
  post(text, { ...offers, Dismiss() {} }, { class: "notice bad", role: "alert" });
}

export const clearNotices = () => tray.replaceChildren();

function post(text, offers, attributes) {
  const offer = ([name, action]) => {
    const accept = () => {
      notice.remove();
      return action();
    };
    return name === "Dismiss"
      ? button("×", accept, { class: "close", "aria-label": name })
      : button(name, accept);
  };
  const buttons = Object.entries(offers ?? {}).map(offer);
  const notice = h("div", { class: "notice", ...attributes }, h("span", {}, text), buttons);
  tray.replaceChildren(notice);
  // Shown anew, so that it lies above any dialog.
  tray.togglePopover(false);
  tray.togglePopover(true);
  return notice;
}
