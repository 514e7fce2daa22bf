// The ways in which files arrive. Each hands a list of entries to `take`.

import { h } from "../widgets/dom.js";
import { entryOf } from "./pictures.js";

export function acceptDrops(element, take) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    element.classList.add("dragged-over");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dragged-over"));
  element.addEventListener("drop", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    element.classList.remove("dragged-over");
    // The items can be read only until the handler first waits.
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? walk(entry) : [entryOf(item.getAsFile())];
    });
    if (found.length) await take((await Promise.all(found)).flat());
  });
  return element;
}

/** While `element` is on show and no dialog covers it. */
export function acceptPastes(element, take, signal) {
  const paste = ({ clipboardData: { files } }) => {
    const isInView = element.checkVisibility() && !document.querySelector("dialog");
    if (files.length && isInView) take([...files].map((file) => entryOf(file)));
  };
  addEventListener("paste", paste, { signal });
}

/** `input` holds the file input's own properties, such as `webkitdirectory`. */
export function chooseFiles(take, input = {}) {
  const onchange = ({ target }) => take([...target.files].map((file) => entryOf(file)));
  h("input", { type: "file", multiple: true, onchange, ...input }).click();
}

async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => entry.file(...settle));
    return [entryOf(file, entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const children = await new Promise((...settle) => reader.readEntries(...settle));
    if (!children.length) return found.flat();
    found.push(...(await Promise.all(children.map(walk))));
  }
}
