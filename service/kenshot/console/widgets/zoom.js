// A picture, with whatever lies on it, that can be enlarged and scrolled.

import { button, h } from "./dom.js";

const MOST = 8;

/** Gives {frame, buttons}. `content` is as wide as `--zoom` says, and may get sharper `onFirstZoom`. */
export function zoomable(content, onFirstZoom = () => {}) {
  let zoom = 1;
  const frame = h("div", { class: "zoom" }, content);
  const step = (text, factor) => button(text, () => set(zoom * factor), { class: "link" });
  const [larger, smaller] = [step("Enlarge", 2), step("Shrink", 0.5)];

  function set(wanted) {
    const middle = (scrolled, seen) => (scrolled + seen / 2) * (wanted / zoom);
    const x = middle(frame.scrollLeft, frame.clientWidth);
    const y = middle(frame.scrollTop, frame.clientHeight);
    zoom = wanted;
    frame.style.setProperty("--zoom", zoom);
    frame.classList.toggle("enlarged", zoom > 1);
    [larger.disabled, smaller.disabled] = [zoom === MOST, zoom === 1];
    frame.scrollTo(x - frame.clientWidth / 2, y - frame.clientHeight / 2);
  }

  set(1);
  larger.addEventListener("click", onFirstZoom, { once: true });
  return { frame, buttons: h("span", { class: "row zoom-buttons" }, larger, smaller) };
}
