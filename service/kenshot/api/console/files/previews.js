// Small upright copies of the user's own files, to show.

import { send } from "../client/http.js";

const LONG_SIDE = 640;
// Decoded photos are large, so they take turns.
let turn = Promise.resolve();

/** Resolves to a blob, of the region if `crop` is "x,y,width,height". */
export function preview(picture, crop) {
  const shrunk = turn.then(async () => shrink(await decode(await picture.read()), crop));
  turn = shrunk.catch(() => {});
  return shrunk;
}

async function decode(blob) {
  try {
    return await createImageBitmap(blob);
  } catch {
    // Most browsers read neither HEIC nor TIFF.
    return createImageBitmap(await send({ method: "POST", path: "previews", blob }));
  }
}

function shrink(bitmap, crop) {
  const sides = [bitmap.width, bitmap.height];
  const region = (crop ?? "0,0,1,1").split(",").map((share, n) => share * sides[n % 2]);
  const scale = Math.min(1, LONG_SIDE / Math.max(region[2], region[3]));
  const canvas = new OffscreenCanvas(Math.ceil(region[2] * scale), Math.ceil(region[3] * scale));
  const pen = canvas.getContext("2d");
  Object.assign(pen, { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(bitmap, ...region, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}
