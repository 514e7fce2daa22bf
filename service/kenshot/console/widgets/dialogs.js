// Dialogs and notices. The browser keeps the focus in a dialog, and gives it back afterwards.

import { button, h } from "./dom.js";
import { count } from "./words.js";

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

export const actions = (...buttons) => h("footer", { class: "actions" }, buttons);

export const field = (name, input) => h("label", { class: "field" }, name, input);

export const checkbox = (input, ...text) =>
  h("label", { class: "check" }, input, h("span", {}, text));

/** From a mapping of values to their names, or from a list, whose values are its positions. */
export function select(names, attributes) {
  const option = ([value, name]) => h("option", { value }, name);
  return h("select", attributes, Object.entries(names).map(option));
}

/** Resolves to whether the user submitted the form. */
export function ask(title, content, action, kind = "") {
  return new Promise((resolve) => {
    const onsubmit = (event) => {
      event.preventDefault();
      dialog.close("yes");
    };
    const cancel = button("Cancel", () => dialog.close());
    const submit = h("button", { class: `primary ${kind}` }, action);
    const dialog = openDialog(title, h("form", { onsubmit }, content, actions(cancel, submit)));
    dialog.querySelector("input[autofocus]")?.select();
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

/** For what cannot be undone. */
export const confirm = (title, text, action) => ask(title, h("p", {}, text), action, "danger");

/** Resolves to the label, or to null if the user backs out. */
export async function askForLabel({ title, text, action, labels, value }) {
  const label = labelField("Label", labels, { value, autofocus: true });
  return (await ask(title, [h("p", {}, text), label.element], action)) ? label.value() : null;
}

/** Suggests `labels`, and takes one of them for a text that differs from it only in case. */
export function labelField(name, labels, attributes) {
  const list = `labels-${labelFields++}`;
  const rules = { required: true, maxlength: 200, pattern: ".*\\S.*", title: "More than spaces" };
  const input = h("input", { ...rules, list, autocomplete: "off", oninput, ...attributes });
  const useTwin = h("input", { type: "checkbox", checked: true });
  const twinName = h("span");
  const offer = checkbox(useTwin, "Use the existing label ", twinName);
  offer.hidden = true;
  let twin;

  function oninput() {
    const typed = input.value.trim();
    const isTwin = (label) => label.toLowerCase() === typed.toLowerCase();
    twin = labels.includes(typed) ? undefined : labels.find(isTwin);
    offer.hidden = !twin;
    twinName.textContent = `“${twin}”`;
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

/** `offers` maps the names of buttons to their actions. With any, it stays until dismissed. */
export function notify(text, offers) {
  const notice = post(text, offers && { ...offers, Dismiss() {} });
  if (!offers) setTimeout(() => notice.remove(), NOTICE_SECONDS * 1000);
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
    return button(name, accept, { class: name === "Dismiss" && "quiet" });
  };
  const buttons = Object.entries(offers ?? {}).map(offer);
  const notice = h("div", { class: "notice", ...attributes }, h("span", {}, text), buttons);
  tray.replaceChildren(notice);
  // Shown anew, so that it lies above any dialog.
  tray.togglePopover(false);
  tray.togglePopover(true);
  return notice;
}
