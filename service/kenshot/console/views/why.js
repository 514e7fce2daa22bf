// "Why?": a query beside a support, with lines between the places that match, or with a heat map
// of the places that do not.

import { send } from "../client/http.js";
import { images } from "../client/uploads.js";
import { place } from "../widgets/boxes.js";
import { openDialog } from "../widgets/dialogs.js";
import { button, h, kept, muted, show, svg } from "../widgets/dom.js";
import { imageOf, preview } from "../widgets/images.js";
import {
  UNKNOWN,
  baseName,
  certainty,
  certaintyNeeded,
  isLikely,
  percent,
  reasonFor,
} from "../widgets/words.js";

// In hundredths of the pictures' height.
const GAP = 4;
const HEAT_KEY =
  "Red places are unlike every example, yellow ones less so. The ring is at the worst.";
const [RED, YELLOW] = [
  [239, 35, 35],
  [255, 214, 10],
];
const MOST_OPAQUE = 170;

export function showWhy(episode, picture) {
  const body = h("div", { class: "why" }, h("progress", { "aria-label": "Comparing" }));
  const choices = h("div", { class: "row" });
  const chipOf = kept((supportId) => button("", () => compare(supportId), { class: "chip" }));
  let asking = new AbortController();
  const dialog = openDialog(`Why? ${baseName(picture.path)}`, body, "wide");
  dialog.addEventListener("close", () => asking.abort());

  async function compare(supportId) {
    asking.abort();
    asking = new AbortController();
    const { signal } = asking;
    body.classList.add("stale");
    const content = await explain(supportId, signal).catch((error) => () => [
      h("p", { class: "bad", role: "alert" }, error.message),
      choices,
    ]);
    if (signal.aborted) return;
    body.classList.remove("stale");
    show(body, content());
  }

  /** Resolves to a function that gives the content, so that a late answer changes nothing. */
  async function explain(support_id, signal) {
    const call = { title: "Ask why", method: "POST", path: `${episode.path}/explanations` };
    const query = { threshold: episode.threshold, support_id };
    const answer = await send(
      { ...call, query, form: images([picture]), usesThreshold: true },
      signal,
    );
    const { result, support, matches, heat_map, threshold } = answer;
    const words = h("p", {}, verdict(result, threshold));
    if (!episode.mayChange) return () => [words, muted("Your key cannot show the examples.")];
    const pair = await Promise.all([preview(picture), episode.image(support.id).then(imageOf)]);
    const figure = heat_map ? heatFigure(pair, heat_map, threshold) : alignment(pair, matches);
    const key = heat_map ? HEAT_KEY : "Lines join the places most alike.";
    return () => [words, figure, muted(`${caption(support)} ${key}`), choose(answer)];
  }

  function choose({ result, support, counter_example_id }) {
    const chip = (id, ...text) => {
      chipOf(id).ariaPressed = id === support.id;
      return show(chipOf(id), text);
    };
    const candidate = ({ support_id, label, probability }) =>
      chip(support_id, label, h("b", {}, percent(probability)));
    const counterExample = counter_example_id && [
      "Or:",
      chip(counter_example_id, "the nearest counter-example"),
    ];
    return show(
      choices,
      "If it has one of the labels:",
      result.candidates.filter(({ support_id }) => support_id).map(candidate),
      counterExample,
    );
  }

  return compare();
}

function verdict(result, threshold) {
  const sure = `Kenshot is ${certainty(result, threshold)} sure that this is`;
  const best = h("strong", {}, result.candidates[0].label);
  const needed = `A label needs ${certaintyNeeded(threshold)}`;
  const outcome = result.label === UNKNOWN ? ", so it is unknown." : ".";
  const reason = result.label === UNKNOWN && !isLikely(result) && ` ${reasonFor(result)}.`;
  return [`${sure} `, best, `. ${needed}${outcome}`, reason];
}

function caption({ label, file }) {
  const kind = label === UNKNOWN ? "counter-example" : `example of “${label}”`;
  const name = file ? `, ${baseName(file)}` : "";
  return `Your picture, and the nearest ${kind}${name}.`;
}

/** Gives the two pictures one height, and returns their widths in hundredths of that. */
function sideBySide(pair) {
  const widths = pair.map((image) => (100 * image.width) / image.height);
  const total = widths[0] + GAP + widths[1];
  for (const [n, image] of pair.entries()) image.style.width = `${(100 * widths[n]) / total}%`;
  return { widths, total };
}

function heatFigure(pair, { area, values, peak }, threshold) {
  sideBySide(pair);
  const [width, height] = [values[0].length, values.length];
  const colour = (value) =>
    value > threshold
      ? [...RED, MOST_OPAQUE]
      : [...YELLOW, (MOST_OPAQUE * value) / (threshold || 1)];
  const pixels = Uint8ClampedArray.from(values.flat().flatMap(colour));
  const heat = place(h("canvas", { class: "heat", width, height }), area);
  heat.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
  const overlay = h("div", { class: "boxes" }, heat, place(h("span", { class: "peak" }), peak));
  overlay.style.width = pair[0].style.width;
  return h("div", { class: "alignment" }, pair, overlay);
}

function alignment(pair, matches) {
  const { widths, total } = sideBySide(pair);
  const link = ({ query, support }, n) => {
    const [x1, y1] = [query.x * widths[0], query.y * 100];
    const [x2, y2] = [widths[0] + GAP + support.x * widths[1], support.y * 100];
    return svg(
      "g",
      { color: `hsl(${(360 * n) / matches.length} 90% 52%)` },
      svg("line", { x1, y1, x2, y2 }),
      svg("circle", { cx: x1, cy: y1, r: 1.7 }),
      svg("circle", { cx: x2, cy: y2, r: 1.7 }),
    );
  };
  const lines = svg(
    "svg",
    { viewBox: `0 0 ${total} 100`, "aria-hidden": "true" },
    matches.map(link),
  );
  return h("div", { class: "alignment" }, pair, lines);
}
