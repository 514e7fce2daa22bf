// "Why?": a query beside a support, with lines between the places that match, or with a heat map
// of the places that do not.

import { send } from "../client/http.js";
import { images } from "../client/uploads.js";
import { cropFrame, place } from "../widgets/boxes.js";
import { checkbox, openDialog } from "../widgets/dialogs.js";
import { button, h, kept, muted, show, svg } from "../widgets/dom.js";
import { imageOf, preview } from "../widgets/images.js";
import {
  UNKNOWN,
  baseName,
  certainty,
  certaintyNeeded,
  isLikely,
  reasonFor,
} from "../widgets/words.js";

// In hundredths of the pictures' height.
const GAP = 4;
const HEAT_KEY =
  "The red line is around what differs, and the ring where it differs most. Yellow places differ a little.";
const YELLOW = [255, 214, 10];
const MOST_OPAQUE = 110;

export function showWhy(episode, picture) {
  const body = h("div", { class: "why" }, h("progress", { "aria-label": "Comparing" }));
  const choices = h("div", { class: "row" });
  const chipOf = kept((supportId) => button("", () => compare(supportId), { class: "chip" }));
  const onchange = () => body.classList.toggle("unmarked", !marked.checked);
  const marked = h("input", { type: "checkbox", checked: true, onchange });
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
    const pair = await Promise.all([
      preview(picture),
      episode.image("supports", support).then(imageOf),
    ]);
    const figure = heat_map ? heatFigure(pair, heat_map, threshold) : alignment(pair, matches);
    const { crop } = episode.saved;
    if (crop) figure.append(overFirst(pair, "shade", cropFrame(crop)));
    const key = heat_map ? HEAT_KEY : "Lines join the places most alike.";
    const toggle = checkbox(marked, heat_map ? "Show the heat map" : "Show the lines");
    return () => [words, figure, toggle, muted(`${caption(support)} ${key}`), choose(answer)];
  }

  function choose({ result, support, counter_example_id }) {
    const others = result.candidates.filter(({ support_id }) => support_id);
    if (counter_example_id)
      others.push({ support_id: counter_example_id, label: "the nearest counter-example" });
    const chip = ({ support_id: id, label }) => {
      chipOf(id).ariaPressed = id === support.id;
      return show(chipOf(id), label);
    };
    return show(choices, others.length > 1 && ["Compare with:", others.map(chip)]);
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

/** A layer over the first of the two. */
function overFirst(pair, kind, ...content) {
  const layer = h("div", { class: `boxes ${kind}` }, content);
  layer.style.width = pair[0].style.width;
  return layer;
}

/** What is past the threshold is outlined and left bare, so that the defect itself can be seen. */
function heatFigure(pair, { area, values, peak }, threshold) {
  sideBySide(pair);
  const [width, height] = [values[0].length, values.length];
  const isPast = (x, y) => values[y]?.[x] > threshold;
  const opacity = (value) => (value > threshold ? 0 : (MOST_OPAQUE * value) / (threshold || 1));
  const pixels = Uint8ClampedArray.from(values.flat().flatMap((v) => [...YELLOW, opacity(v)]));
  const heat = place(h("canvas", { class: "heat", width, height }), area);
  heat.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
  const edges = (x, y) => [
    !isPast(x, y - 1) && `M${x} ${y}h1`,
    !isPast(x, y + 1) && `M${x} ${y + 1}h1`,
    !isPast(x - 1, y) && `M${x} ${y}v1`,
    !isPast(x + 1, y) && `M${x + 1} ${y}v1`,
  ];
  const cells = values.flatMap((row, y) =>
    row.flatMap((_, x) => (isPast(x, y) ? edges(x, y) : [])),
  );
  const grid = { class: "outline", viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
  const outline = svg("svg", grid, svg("path", { d: cells.filter(Boolean).join("") }));
  const marks = [heat, place(outline, area), place(h("span", { class: "peak" }), peak)];
  return h("div", { class: "alignment" }, pair, overFirst(pair, "marks", marks));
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
    { class: "marks lines", viewBox: `0 0 ${total} 100`, "aria-hidden": "true" },
    matches.map(link),
  );
  return h("div", { class: "alignment" }, pair, lines);
}
