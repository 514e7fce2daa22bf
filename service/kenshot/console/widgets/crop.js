// Draws a crop on a picture, by dragging or by typing percentages.

import { preview } from "../files/previews.js";
import { h } from "./dom.js";

const SIDES = ["Left", "Top", "Width", "Height"];
const SMALLEST = 2;

const within = (value, low, high) => Math.min(Math.max(value, low), high);

/** Gives {element, value()}, the value being "x,y,width,height", or null while it is closed. */
export function cropEditor(pictures) {
  let region;
  const box = h("div", { class: "crop-box" });
  const stage = h("div", { class: "crop-stage", onpointerdown: drag }, box);
  const onchange = () => set(inputs.map((input) => Number(input.value)));
  const inputs = SIDES.map(() => h("input", { type: "number", step: "any", onchange }));
  const element = h(
    "details",
    {},
    h("summary", {}, "Look at only a part of each picture"),
    h(
      "p",
      { class: "muted" },
      "For a fixed camera. Drag over the part that matters. It cannot change afterwards.",
    ),
    stage,
    h(
      "div",
      { class: "crop-numbers" },
      SIDES.map((side, n) => h("label", { class: "field" }, `${side} %`, inputs[n])),
    ),
  );
  element.addEventListener("toggle", showPicture, { once: true });
  set([0, 0, 100, 100]);

  async function showPicture() {
    for (const picture of pictures.slice(0, 5)) {
      const canvas = await preview(picture).catch(() => null);
      if (canvas) return stage.prepend(canvas);
    }
  }

  function set(wanted) {
    const [x, y] = wanted.slice(0, 2).map((start) => within(start, 0, 100 - SMALLEST));
    const sizes = [within(wanted[2], SMALLEST, 100 - x), within(wanted[3], SMALLEST, 100 - y)];
    region = [x, y, ...sizes].map((value) => Math.round(value * 10) / 10);
    for (const [n, side] of SIDES.entries()) {
      inputs[n].value = region[n];
      box.style[side.toLowerCase()] = `${region[n]}%`;
    }
  }

  function drag(press) {
    const { left, top, width, height } = stage.getBoundingClientRect();
    const place = ({ clientX, clientY }) =>
      [(clientX - left) / width, (clientY - top) / height].map((at) => within(100 * at, 0, 100));
    const [x0, y0] = place(press);
    stage.setPointerCapture(press.pointerId);
    stage.onlostpointercapture = () => (stage.onpointermove = null);
    stage.onpointermove = (move) => {
      const [x, y] = place(move);
      set([Math.min(x0, x), Math.min(y0, y), Math.abs(x - x0), Math.abs(y - y0)]);
    };
  }

  const fractions = () => region.map((value) => Math.round(value * 10) / 1000).join(",");
  return { element, value: () => (element.open ? fractions() : null) };
}
