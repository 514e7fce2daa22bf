// Small upright copies of the user's own files, to show.

import { send } from "../client/http.js";
import { h } from "../widgets/dom.js";

// Decoded photos are large, so they take turns.
let turn = Promise.resolve();

/** Resolves to a canvas, which shows only the region if `crop` is "x,y,width,height". */
export function preview(picture, { crop = null, longSide = 800 } = {}) {
  const drawn = turn.then(async () => draw(await decode(await picture.read()), crop, longSide));
  turn = drawn.catch(() => {});
  return drawn;
}

async function decode(blob) {
  try {
    return await createImageBitmap(blob);
  } catch {
    // Most browsers read neither HEIC nor TIFF.
    return createImageBitmap(await send({ method: "POST", path: "previews", blob }));
  }
}

function draw(bitmap, crop, longSide) {
  const sides = [bitmap.width, bitmap.height];
  const region = (crop ?? "0,0,1,1").split(",").map((share, n) => share * sides[n % 2]);
  const scale = longSide / Math.max(region[2], region[3]);
  const [width, height] = region.slice(2).map((side) => Math.ceil(side * scale));
  const canvas = h("canvas", { width, height });
  const pen = canvas.getContext("2d");
  Object.assign(pen, { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, width, height);
  pen.drawImage(bitmap, ...region, 0, 0, width, height);
  bitmap.close();
  return canvas;
}
