// Modal dialogs. The browser keeps the focus inside, closes on Escape and gives the focus back.

import { button, h } from "./dom.js";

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

export const actions = (...buttons) => h("footer", { class: "actions" }, buttons);

/** Resolves to the text, or to null if the user backs out. */
export async function ask({ title, text, field, action, input = {}, suggestions = [] }) {
  const attributes = { required: true, autofocus: true, autocomplete: "off", ...input };
  const box = h("input", { list: "suggestions", ...attributes });
  const options = suggestions.map((value) => h("option", { value }));
  const content = [
    text && h("p", {}, text),
    h("label", { class: "field" }, field, box),
    h("datalist", { id: "suggestions" }, options),
  ];
  const submit = h("button", { class: "primary" }, action);
  return (await submitted(title, content, submit)) ? box.value.trim() || null : null;
}

export function askForLabel({ value, ...question }) {
  return ask({ field: "Label", input: { maxlength: 200, value }, ...question });
}

/** For what cannot be undone. Resolves to whether the user agreed. */
export function confirm(title, text, action) {
  return submitted(title, h("p", {}, text), h("button", { class: "primary danger" }, action));
}

function submitted(title, content, submit) {
  return new Promise((resolve) => {
    const onsubmit = (event) => {
      event.preventDefault();
      dialog.close("yes");
    };
    const cancel = button("Cancel", () => dialog.close());
    const dialog = openDialog(title, h("form", { onsubmit }, content, actions(cancel, submit)));
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}
