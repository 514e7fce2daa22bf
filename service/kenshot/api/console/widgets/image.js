// Images from blobs, because a plain `src` cannot carry the API key.

import { h } from "./dom.js";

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

export async function imageOf(blob, alt = "") {
  const image = h("img", { alt, src: URL.createObjectURL(blob), draggable: "false" });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

/** A square that calls `load` for its blob when it is about to come into view. */
export function thumbnail(load, alt) {
  const frame = h("span", { class: "thumbnail" });
  loaders.set(frame, async () => {
    try {
      frame.append(await imageOf(await load(), alt));
    } catch (error) {
      frame.append(h("small", { title: error.message }, "No preview"));
    }
  });
  watcher.observe(frame);
  return frame;
}
