// Pictures on the page. They come from blobs, because a plain `src` cannot carry the API key.

import { send } from "../client/http.js";
import { h } from "./dom.js";

const DOWNLOAD_SECONDS = 60;

const loaders = new WeakMap();
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      watcher.unobserve(target);
      loaders.get(target)();
    }
  },
  { rootMargin: "200px" },
);
// Decoded photos are large, so they take turns.
let turn = Promise.resolve();

export async function imageOf(blob) {
  const image = h("img", { alt: "", src: URL.createObjectURL(blob) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

/** A frame that calls `load` for its content when it is about to come into view. */
export function thumbnail(load) {
  const frame = h("span", { class: "thumbnail" });
  loaders.set(frame, async () => {
    try {
      frame.append(await load());
    } catch (error) {
      frame.append(h("small", { title: error.message }, "No preview"));
    }
  });
  watcher.observe(frame);
  return frame;
}

/** Resolves to a small upright canvas of the user's own file, or of its `crop`. */
export function preview(picture, { crop = null, longSide = 800 } = {}) {
  const drawn = turn.then(async () => draw(await decode(await picture.read()), crop, longSide));
  turn = drawn.catch(() => {});
  return drawn;
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_SECONDS * 1000);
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
  pen.imageSmoothingQuality = "high";
  pen.drawImage(bitmap, ...region, 0, 0, width, height);
  bitmap.close();
  return canvas;
}
