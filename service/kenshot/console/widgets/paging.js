// Long lists are shown a part at a time, so that thousands of pictures keep the page quick.

import { button, h } from "./dom.js";

export class Paging {
  #limits = new Map();

  /** `redraw` is called when the user asks for more. */
  constructor(redraw) {
    this.redraw = redraw;
  }

  /** Gives the items on show of the list called `name`, and a button if there are more. */
  part(name, items, first) {
    const limit = this.#limits.get(name) ?? first;
    const more = () => {
      this.#limits.set(name, limit * 4);
      this.redraw();
    };
    const hidden = items.length - limit;
    const text = `Show more (${hidden.toLocaleString("en")} left)`;
    const rest = hidden > 0 && h("p", {}, button(text, more, { "data-key": `more ${name}` }));
    return [items.slice(0, limit), rest];
  }
}
