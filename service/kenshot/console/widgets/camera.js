// Takes a photo: with a phone's own camera app, or else with the webcam.

import { entryOf } from "../files/pictures.js";
import { chooseFiles } from "../files/sources.js";
import { actions, openDialog } from "./dialog.js";
import { button, h } from "./dom.js";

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
    await take([entryOf(photo, `photo-${Date.now()}.jpg`)]);
  }

  const shutter = button("Tag this", shoot, { class: "primary", autofocus: true });
  const dialog = openDialog("Take a photo", [video, actions(shutter)]);
  dialog.addEventListener("close", () => stream.getTracks().forEach((track) => track.stop()));
}
