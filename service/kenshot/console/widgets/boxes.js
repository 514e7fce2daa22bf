// Boxes on a picture. A box is {x, y, width, height}, in fractions of the picture.

import { field } from "./dialogs.js";
import { h } from "./dom.js";
import { zoomable } from "./zoom.js";

const WHOLE = { x: 0, y: 0, width: 1, height: 1 };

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

export function boxOf(crop) {
  const [x, y, width, height] = crop.split(",").map(Number);
  return { x, y, width, height };
}

export const isWhole = ({ width, height }) => width === 1 && height === 1;

export function place(element, box) {
  for (const [side, share] of Object.entries(box)) {
    element.style[NAMES[side].toLowerCase()] = `${100 * share}%`;
  }
  return element;
}

/** To lay over a picture: it shades what lies outside the episode's crop. */
export const cropFrame = (crop) => place(h("div", { class: "crop-box seen" }), boxOf(crop));

/**
 * Gives a function to call when the `.box`es in `layer` have changed. Each one's name then lies
 * where it covers no earlier one's, or is tucked away until its box is pointed at.
 */
export function spreadNames(layer) {
  const meet = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < a.height;

  function spread() {
    const [right, bottom] = [layer.clientWidth, layer.clientHeight];
    const measured = [...layer.querySelectorAll(".box")].map((box) => {
      const { offsetWidth: width, offsetHeight: height } = box.firstChild;
      const [left, top, end] = [box.offsetLeft, box.offsetTop, box.offsetTop + box.offsetHeight];
      const x = Math.max(0, Math.min(left, right - width));
      const [inside, outside] = [
        [top, top + height, end - height],
        [top - height, end],
      ];
      // Inside, it is plain whose name it is, but there it would hide a small thing.
      const rows = end - top > 3 * height ? [...inside, ...outside] : [...outside, top];
      const places = rows.map((y) => ({ x, y, width, height }));
      return { box, left, top, places: places.filter(({ y }) => y >= 0 && y + height <= bottom) };
    });
    const taken = [];
    for (const { box, left, top, places } of measured.filter(({ places }) => places.length)) {
      const free = places.find((place) => !taken.some((other) => meet(place, other)));
      const { x, y } = free ?? places[0];
      if (free) taken.push(free);
      box.firstChild.style.translate = `${x - left}px ${y - top}px`;
      box.classList.toggle("tucked", !free);
    }
  }

  new ResizeObserver(spread).observe(layer);
  return spread;
}

/** Their intersection, as a share of their union. */
export function overlap(a, b) {
  const common = (start, size) =>
    Math.max(0, Math.min(a[start] + a[size], b[start] + b[size]) - Math.max(a[start], b[start]));
  const area = common("x", "width") * common("y", "height");
  return area / (a.width * a.height + b.width * b.height - area);
}

/** One box or null, to draw, move, resize by its corners or type. Gives {element, set(box)}. */
export function boxEditor(image, box, onchange) {
  const corners = CORNERS.map(([x, y]) => place(h("span", { class: "corner" }), { x, y }));
  const frame = h("div", { class: "crop-box" }, corners);
  const stage = h("div", { class: "crop-stage", onpointerdown: drag }, image, frame);
  stage.style.setProperty("--shape", image.width / image.height);
  const inputs = Object.keys(NAMES).map((side) => {
    const onchange = () => input.value && set({ ...(box ?? WHOLE), [side]: input.value / 100 });
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // It would send the form around the editor.
      onchange();
    };
    const input = h("input", { type: "number", step: "any", onchange, onkeydown });
    return [side, input];
  });
  const fields = inputs.map(([side, input]) => field(`${NAMES[side]} %`, input));

  function set(wanted) {
    box = wanted && fitted(wanted);
    place(frame, box ?? WHOLE).classList.toggle("whole", isWhole(box ?? WHOLE));
    frame.hidden = !box;
    for (const [side, input] of inputs) input.value = box ? Math.round(box[side] * 1000) / 10 : "";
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
    const { x, y, width, height } = box ?? WHOLE;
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

  set(box);
  const zoom = zoomable(stage);
  const numbers = h("div", { class: "crop-numbers" }, fields);
  return { element: h("div", { class: "box-editor" }, zoom.frame, zoom.buttons, numbers), set };
}

function fitted(box) {
  const [x, y] = [box.x, box.y].map((start) => rounded(within(start, 0, 1 - SMALLEST)));
  const size = (length, start) => rounded(within(length, SMALLEST, 1 - start));
  return { x, y, width: size(box.width, x), height: size(box.height, y) };
}

function between(a, b) {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return { x, y, width: Math.abs(a.x - b.x), height: Math.abs(a.y - b.y) };
}
