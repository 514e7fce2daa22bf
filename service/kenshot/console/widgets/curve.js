// The report's trade-off: what each threshold brings.

import { h, svg } from "./dom.js";
import { percent } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [36, 292, 8, 124];
const RATES = {
  known_right: "of pictures of your labels get the right one",
  unknown_accepted: "of other things get a label by mistake",
};

const across = (threshold) => LEFT + threshold * (RIGHT - LEFT);
const up = (share) => BOTTOM - share * (BOTTOM - TOP);

/** The chart with a mark at `threshold`, and its reading there in words. */
export function tradeOff(curve, threshold) {
  const rates = Object.keys(RATES).filter((rate) => curve.length && curve.every((at) => at[rate]));
  if (!rates.length) {
    return h("p", { class: "muted" }, "Add a few examples of each label to see what to expect.");
  }
  const x = across(threshold);
  const chart = svg(
    "svg",
    { class: "curve", viewBox: "0 0 300 144", role: "img", "aria-label": "The two rates, by η" },
    [0, 0.5, 1].map((share) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: up(share), y2: up(share) }),
      svg("text", { x: LEFT - 6, y: up(share) + 3, "text-anchor": "end" }, percent(share)),
      svg("text", { x: across(share), y: 140, "text-anchor": "middle" }, share || "η = 0"),
    ]),
    svg("line", { class: "mark", x1: x, x2: x, y1: TOP, y2: BOTTOM }),
    rates.map((rate) => series(curve, rate, threshold)),
  );
  return [
    chart,
    h(
      "ul",
      { class: "rates" },
      rates.map((rate) => reading(curve, rate, threshold)),
    ),
  ];
}

function series(curve, rate, threshold) {
  const points = curve.map((at) => `${across(at.threshold)},${up(at[rate].expected)}`);
  const cy = up(valueAt(curve, rate, "expected", threshold));
  return svg(
    "g",
    { class: rate },
    svg("polyline", { points: [`${LEFT},${BOTTOM}`, ...points].join(" ") }),
    svg("circle", { cx: across(threshold), cy, r: 4 }),
  );
}

function reading(curve, rate, threshold) {
  const at = (part) => percent(valueAt(curve, rate, part, threshold));
  const range = h("span", { class: "muted" }, ` (likely ${at("low")} to ${at("high")})`);
  return h(
    "li",
    { class: rate },
    h("strong", {}, at("expected")),
    h("span", {}, RATES[rate], range),
  );
}

/** Along a straight line between the curve's points. A threshold of 0 accepts nothing. */
function valueAt(curve, rate, part, threshold) {
  const points = [[0, 0], ...curve.map((at) => [at.threshold, at[rate][part]])];
  const next = points.findIndex(([at], n) => n > 0 && at >= threshold);
  if (next < 0) return points.at(-1)[1];
  const [[x0, y0], [x1, y1]] = [points[next - 1], points[next]];
  return y0 + ((y1 - y0) * (threshold - x0)) / (x1 - x0);
}
