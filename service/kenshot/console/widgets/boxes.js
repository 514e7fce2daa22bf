// Boxes on a picture. A box is {x, y, width, height}, in fractions of the picture.

import { field } from "./dialogs.js";
import { h } from "./dom.js";

export const WHOLE = { x: 0, y: 0, width: 1, height: 1 };

const NAMES = { x: "Left", y: "Top", width: "Width", height: "Height" };
const CORNERS = [
  [0, 0],
  [1, 0],
  [0, 1],
  [1, 1],
];
const SMALLEST = 0.02;
// A hand that clicks or taps moves a little too.
const STILL_PIXELS = 6;

const within = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (share) => Math.round(share * 1000) / 1000;

/** As the API takes it. Its edges are rounded, not its sizes, so that it stays in the picture. */
export function cropOf({ x, y, width, height }) {
  const size = (start, length) => rounded(rounded(start + length) - rounded(start));
  return [rounded(x), rounded(y), size(x, width), size(y, height)].join(",");
}

export const isWhole = ({ width, height }) => width === 1 && height === 1;

export function place(element, box) {
  for (const [side, share] of Object.entries(box)) {
    element.style[NAMES[side].toLowerCase()] = `${100 * share}%`;
  }
  return element;
}

/** Their intersection, as a share of their union. */
export function overlap(a, b) {
  const common = (start, size) =>
    Math.max(0, Math.min(a[start] + a[size], b[start] + b[size]) - Math.max(a[start], b[start]));
  const area = common("x", "width") * common("y", "height");
  return area / (a.width * a.height + b.width * b.height - area);
}

/** One box, to draw, move, resize by its corners or type. Gives {element, set(box)}. */
export function boxEditor(image, onchange) {
  let box;
  const corners = CORNERS.map(([x, y]) => place(h("span", { class: "corner" }), { x, y }));
  const frame = h("div", { class: "crop-box" }, corners);
  const stage = h("div", { class: "crop-stage", onpointerdown: drag }, image, frame);
  const inputs = Object.keys(NAMES).map((side) => {
    const onchange = ({ target }) => set({ ...box, [side]: target.value / 100 });
    return [side, h("input", { type: "number", step: "any", onchange })];
  });
  const fields = inputs.map(([side, input]) => field(`${NAMES[side]} %`, input));

  function set(wanted) {
    const [x, y] = [wanted.x, wanted.y].map((start) => rounded(within(start, 0, 1 - SMALLEST)));
    const size = (length, start) => rounded(within(length, SMALLEST, 1 - start));
    box = { x, y, width: size(wanted.width, x), height: size(wanted.height, y) };
    place(frame, box).classList.toggle("whole", isWhole(box));
    for (const [side, input] of inputs) input.value = Math.round(box[side] * 1000) / 10;
    onchange(box);
  }

  function drag(press) {
    const { left, top, width, height } = stage.getBoundingClientRect();
    const pointOf = ({ clientX, clientY }) => ({
      x: within((clientX - left) / width, 0, 1),
      y: within((clientY - top) / height, 0, 1),
    });
    const boxAt = gesture(press.target, pointOf(press));
    let hasMoved = false;
    press.preventDefault();
    stage.setPointerCapture(press.pointerId);
    stage.onlostpointercapture = () => (stage.onpointermove = null);
    stage.onpointermove = (move) => {
      const pixels = Math.hypot(move.clientX - press.clientX, move.clientY - press.clientY);
      hasMoved ||= pixels > STILL_PIXELS;
      if (hasMoved) set(boxAt(pointOf(move)));
    };
  }

  /** Gives the box for each point that a drag from `start` on `target` reaches. */
  function gesture(target, start) {
    const { x, y, width, height } = box;
    if (target === frame && !isWhole(box)) {
      return (point) => ({
        x: within(x + point.x - start.x, 0, 1 - width),
        y: within(y + point.y - start.y, 0, 1 - height),
        width,
        height,
      });
    }
    const corner = CORNERS[corners.indexOf(target)];
    const opposite = corner && { x: x + width * (1 - corner[0]), y: y + height * (1 - corner[1]) };
    return (point) => between(opposite ?? start, point);
  }

  set(WHOLE);
  const numbers = h("div", { class: "crop-numbers" }, fields);
  return { element: h("div", { class: "box-editor" }, stage, numbers), set };
}

function between(a, b) {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return { x, y, width: Math.abs(a.x - b.x), height: Math.abs(a.y - b.y) };
}
