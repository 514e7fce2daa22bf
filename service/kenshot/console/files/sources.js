// The ways in which files arrive: dropped, chosen, pasted or photographed.
//
// Each hands `take` a list of files. A file is {path, size, head(bytes), read(), isOnDisk}.

import { actions, hasDialog, openDialog } from "../widgets/dialogs.js";
import { button, h, muted } from "../widgets/dom.js";

function fileOf(blob, path, isOnDisk = true) {
  const head = async (bytes) => blob.slice(0, bytes);
  return { path, size: blob.size, head, read: async () => blob, isOnDisk };
}

/** Says what may be dropped, with buttons for those who cannot drop. */
export function dropzone(title, hint, take, ...moreButtons) {
  return h(
    "div",
    { class: "dropzone" },
    h("div", {}, h("strong", {}, title), muted(hint)),
    h(
      "div",
      { class: "row" },
      button("Choose files", () => chooseFiles(take), { class: "primary" }),
      button("Choose a folder", () => chooseFiles(take, { webkitdirectory: true })),
      moreButtons,
    ),
  );
}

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
      const [entry, blob] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? walk(entry) : [fileOf(blob, blob.name, entry !== null)];
    });
    if (found.length) await take((await Promise.all(found)).flat());
  });
  return element;
}

/** While `element` is on show and no dialog covers it. */
export function acceptPastes(element, take, signal) {
  const paste = ({ clipboardData: { files } }) => {
    if (!files.length || !element.isConnected || hasDialog()) return;
    take([...files].map((blob) => fileOf(blob, blob.name, false)));
  };
  addEventListener("paste", paste, { signal });
}

/** `input` holds the file input's own properties, such as `webkitdirectory`. */
export function chooseFiles(take, input = {}) {
  const chosen = (blob) => fileOf(blob, blob.webkitRelativePath || blob.name, !input.capture);
  const onchange = ({ target }) => take([...target.files].map(chosen));
  h("input", { type: "file", multiple: true, onchange, ...input }).click();
}

/** With a phone's own camera app, or else with the webcam. */
export async function takePhoto(take) {
  // A browser offers its webcam only to HTTPS and localhost.
  if (matchMedia("(pointer: coarse)").matches || !navigator.mediaDevices) {
    return chooseFiles(take, { accept: "image/*", capture: "environment", multiple: false });
  }
  const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(`The camera cannot be used: ${error.message}.`);
  });
  const video = Object.assign(h("video"), { srcObject: stream, muted: true });
  await video.play();

  async function shoot() {
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    dialog.close();
    const photo = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
    await take([fileOf(photo, `photo-${Date.now()}.jpg`, false)]);
  }

  const shutter = button("Use this", shoot, { class: "primary", autofocus: true });
  const dialog = openDialog("Take a photo", [video, actions(shutter)]);
  dialog.addEventListener("close", () => stream.getTracks().forEach((track) => track.stop()));
}

async function walk(entry) {
  if (entry.isFile) {
    const blob = await new Promise((...settle) => entry.file(...settle));
    return [fileOf(blob, entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const children = await new Promise((...settle) => reader.readEntries(...settle));
    if (!children.length) return found.flat();
    found.push(...(await Promise.all(children.map(walk))));
  }
}
