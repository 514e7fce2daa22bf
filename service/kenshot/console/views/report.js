// The "Report" tab: how well the episode works, and what would improve it.

import { confirm } from "../widgets/dialog.js";
import { button, h, show } from "../widgets/dom.js";
import { imageOf, thumbnail } from "../widgets/image.js";
import { Paging } from "../widgets/paging.js";
import { count, percent, supportLabel } from "../widgets/words.js";

const share = (value) => (value == null ? "–" : percent(value));
const panel = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

export function reportTab(episode) {
  const element = h("div", { class: "report" });
  const paging = new Paging(draw);

  function draw() {
    const { report, reportFault } = episode;
    if (!report) return show(element, h("p", { class: "blank muted" }, reportFault ?? "Working…"));
    const method = [
      `Estimated by trying ${count(report.tested, "example")} (“supports”) against the others, `,
      `at the saved η of ${report.expectation.threshold.toFixed(2)}. `,
      "Pictures unlike your examples will do worse.",
    ];
    const suspects = doubtful(report).filter(({ id }) => episode.supports.has(id));
    show(
      element,
      figures(report),
      h("p", { class: "muted" }, method),
      panel("Advice", advice(report, episode.supports)),
      suspects.length > 0 &&
        panel("Examples to check", h("div", { class: "results" }, suspects.map(suspect))),
      report.labels.length > 0 && panel("Labels", labelTable(report)),
    );
  }

  function suspect({ id, note, instead }) {
    const remove = async () => {
      if (await confirm("Remove this example?", "This cannot be undone.", "Remove")) {
        await episode.remove([id]);
      }
    };
    return h(
      "article",
      { class: "card result" },
      thumbnail(() => episode.image(id).then(imageOf)),
      h("strong", {}, supportLabel(episode.supports.get(id).label)),
      h("small", { class: "muted" }, note),
      h(
        "div",
        { class: "row corrections" },
        instead &&
          button(`Move to ${instead}`, () => episode.relabel([id], instead), { class: "chip" }),
        button("Remove", remove, { class: "chip" }),
      ),
    );
  }

  function labelTable({ labels, confusions }) {
    const worstFirst = labels.toSorted((a, b) => (a.known_right ?? -1) - (b.known_right ?? -1));
    const [shown, more] = paging.part("labels", worstFirst, 25);
    const notes = ({ label, needs_examples }) => [
      ...(needs_examples ? ["Needs more examples"] : []),
      ...confusions
        .filter((each) => each.label === label)
        .map((each) => `${each.count} taken for “${each.taken_for}”`),
    ];
    const row = (each) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, each.label),
        h("td", {}, each.supports),
        h("td", {}, share(each.known_right)),
        h("td", { class: "muted" }, notes(each).join("; ")),
      );
    const heads = ["Label", "Examples", "Right", "Notes"].map((text) => h("th", {}, text));
    return [
      h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, shown.map(row))),
      more,
    ];
  }

  episode.watch(["report"], draw);
  return element;
}

function figures({ accuracy, expectation: { known_right, unknown_accepted } }) {
  const figure = (value, text, rate) =>
    h(
      "div",
      { class: "card figure" },
      h("strong", {}, share(value)),
      text,
      rate &&
        h("small", { class: "muted" }, `Likely ${percent(rate.low)} to ${percent(rate.high)}`),
    );
  return h(
    "div",
    { class: "figures" },
    figure(known_right?.expected, "of pictures of your labels get the right one", known_right),
    figure(unknown_accepted?.expected, "of other things get a label by mistake", unknown_accepted),
    figure(accuracy, "of examples have their own label as the best guess"),
  );
}

function advice(report, supports) {
  if (!report.advice.length) return h("p", { class: "muted" }, "Nothing stands out to improve.");
  const named = (line) => line.replace(/[\w.-]+(?= \(“)/g, (id) => supports.get(id)?.file ?? id);
  return h(
    "ul",
    {},
    report.advice.map((line) => h("li", {}, named(line))),
  );
}

function doubtful({ suspects, shared }) {
  const twins = shared.flatMap(({ support_ids, labels }) =>
    support_ids.map((id, n) => ({ id, note: `The same picture is under “${labels.at(n - 1)}”` })),
  );
  const strays = suspects.map(({ support_id: id, looks_like }) =>
    looks_like === "unknown"
      ? { id, note: "Unlike the rest of its label" }
      : { id, note: `Looks like “${looks_like}”`, instead: looks_like },
  );
  return [...new Map([...strays, ...twins].map((each) => [each.id, each])).values()];
}
