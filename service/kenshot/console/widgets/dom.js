// Builds elements. A child that is not a node becomes text, so nothing is ever read as markup.

export const h = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** It ignores a double-click's second click, which may land on what the first has put there. */
export function button(text, action, attributes) {
  const onclick = (event) => event.detail < 2 && action();
  return h("button", { type: "button", onclick, ...attributes }, text);
}

export const panel = (title, ...content) =>
  h("section", { class: "card stack", "aria-label": title }, h("h2", {}, title), content);

export const muted = (...text) => h("p", { class: "muted" }, text);

/** Makes these the children. Those that stay are left alone, and so keep their focus and clicks. */
export function show(parent, ...children) {
  const nodes = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    const stays = node === next || (node.parentNode === parent && hasFocus(node));
    if (stays) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  return parent;
}

export const hasFocus = (node) => node.contains(document.activeElement);

/** Gives a function that calls `make` once for each key, so that an element is not built anew. */
export function kept(make, made = new Map()) {
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key);
  };
}

/** Shows a long list a part at a time, so that thousands of pictures keep the page quick. */
export class Pager {
  #limit;
  #button;

  /** `redraw` is called when the user asks for more. */
  constructor(limit, redraw) {
    this.#limit = limit;
    const showMore = () => {
      const list = this.#button.parentElement;
      const controls = () => [...list.querySelectorAll("a, button, input")];
      const before = new Set(controls());
      this.#limit *= 4;
      redraw();
      const first = controls().find((control) => !before.has(control));
      first?.focus({ preventScroll: true });
    };
    this.#button = button("", showMore, { class: "more" });
  }

  /** Gives the items on show, and a button if there are more. */
  part(items, mustShow = () => false) {
    const shown = items.filter((item, n) => n < this.#limit || mustShow(item));
    const hidden = items.length - shown.length;
    this.#button.textContent = `Show more (${hidden.toLocaleString("en")} left)`;
    return [shown, hidden > 0 && this.#button];
  }
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== false && child != null);
}
