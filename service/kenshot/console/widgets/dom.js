// Builds elements. A child that is not a node becomes text, so nothing is ever read as markup.

export const h = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);

/** Replaces the children. */
export function show(parent, ...children) {
  keepingFocus(parent, () => parent.replaceChildren(...present(children)));
  return parent;
}

/** Focus stays on its element through `change`, or passes to one with the same `data-key`. */
export function keepingFocus(parent, change) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  change();
  const key = focused?.dataset.key;
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  (focused?.isConnected ? focused : heir)?.focus({ preventScroll: true });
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
