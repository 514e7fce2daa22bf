// "Why?": a query beside a support, with lines between the places that match.

import { baseName } from "../files/pictures.js";
import { preview } from "../files/previews.js";
import { openDialog } from "../widgets/dialog.js";
import { button, h, show, svg } from "../widgets/dom.js";
import { imageOf } from "../widgets/image.js";
import { certainty, percent, reasonFor } from "../widgets/words.js";

// In hundredths of the pictures' height.
const GAP = 4;

export function showWhy(episode, query) {
  const body = h("div", { class: "why" }, h("progress", { "aria-label": "Comparing" }));
  openDialog(`Why? ${baseName(query.picture.path)}`, body, "wide");

  async function compare(supportId) {
    try {
      const { result, support, matches, threshold } = await episode.explain(query, supportId);
      const images = await Promise.all([
        preview(query.picture),
        episode.image(support.id).then(imageOf),
      ]);
      const choice = ({ label, probability, support_id }) =>
        button([label, h("b", {}, percent(probability))], () => compare(support_id), {
          class: "chip",
          "aria-pressed": String(support_id === support.id),
          "data-key": support_id,
        });
      show(
        body,
        h("p", {}, verdict(result, threshold)),
        alignment(images, matches),
        h("p", { class: "muted" }, caption(support)),
        h("div", { class: "row" }, "If it has one of the labels:", result.candidates.map(choice)),
      );
    } catch (error) {
      show(body, h("p", { class: "bad", role: "alert" }, error.message));
    }
  }

  return compare();
}

function verdict(result, threshold) {
  const sure = `Kenshot is ${certainty(result)} sure that this is`;
  const best = h("strong", {}, result.candidates[0].label);
  const needed = `A label needs ${percent(1 - threshold)}`;
  const outcome = result.label === "unknown" ? `, so it is unknown. ${reasonFor(result)}.` : ".";
  return [`${sure} `, best, `. ${needed}${outcome}`];
}

function caption({ label, file }) {
  const example = `the nearest example of “${label}”${file ? `, ${baseName(file)}` : ""}`;
  return `Your picture, and ${example}. Lines join the places most alike.`;
}

function alignment(images, matches) {
  const widths = images.map((image) => (100 * image.width) / image.height);
  const total = widths[0] + GAP + widths[1];
  for (const [n, image] of images.entries()) image.style.width = `${(100 * widths[n]) / total}%`;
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
  return h("div", { class: "alignment" }, images, lines);
}
