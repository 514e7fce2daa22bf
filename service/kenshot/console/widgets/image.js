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

export async function imageOf(blob) {
  const image = h("img", { alt: "", src: URL.createObjectURL(blob) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

/** A square that calls `load` for its image or canvas when it is about to come into view. */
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
