// An episode's stored pictures, to open and to tick.

import { openDialog } from "./dialogs.js";
import { button, h, muted } from "./dom.js";
import { imageOf, thumbnail } from "./images.js";
import { nameOf } from "./words.js";

/** A thumbnail that opens in full. `stored` is an item of the list at `route`. */
export function storedPicture(episode, route, stored) {
  const name = nameOf(stored);
  const load = () => episode.image(route, stored).then(imageOf);
  const open = async () => {
    const picture = h("div", { class: "full-picture" }, await load());
    openDialog(name, [picture, muted("This is the small copy that is stored.")], "wide");
  };
  const attributes = { class: "picture", title: name, "aria-label": `Open ${name}` };
  return button(thumbnail(load), open, attributes);
}

/** The ids of the pictures that the user has ticked. */
export class Selection extends Set {
  #tiles = new Map();

  /** `redraw` is called after each tick. */
  constructor(episode, route, redraw) {
    super();
    Object.assign(this, { episode, route, redraw });
  }

  keepOnly(isThere) {
    for (const id of this) if (!isThere(id)) this.delete(id);
  }

  untick() {
    this.clear();
    this.redraw();
  }

  tile(stored, caption = "") {
    const key = `${stored.id} ${stored.sha256}`;
    if (!this.#tiles.has(key)) this.#tiles.set(key, this.#newTile(stored));
    const { element, box, words } = this.#tiles.get(key);
    box.checked = this.has(stored.id);
    words.textContent = caption;
    return element;
  }

  #newTile(stored) {
    const onchange = () => {
      if (box.checked) this.add(stored.id);
      else this.delete(stored.id);
      this.redraw();
    };
    const box = h("input", { type: "checkbox", "aria-label": nameOf(stored), onchange });
    const words = h("small", { class: "muted" });
    const picture = storedPicture(this.episode, this.route, stored);
    return {
      element: h("div", { class: "tile" }, picture, h("label", {}, box), words),
      box,
      words,
    };
  }
}
