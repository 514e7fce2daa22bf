// The "Report" tab: how well the episode works, and what would improve it.

import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { UNKNOWN, count, eta, labelTitle, percent } from "../widgets/words.js";
import { examplePicture, moveExamples, removeExamples } from "./examples.js";
import { RATES } from "./threshold.js";

const FILES_NAMED = 5;

const share = (value) => (value == null ? "–" : percent(value));
const panel = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

export function reportTab(episode) {
  const element = h("div", { class: "report" });
  const pager = new Pager(25, draw);
  const suspectOf = kept((id) => suspectCard(episode, id));
  const suspectList = h("div", { class: "results" });
  const suspectPanel = panel("Examples to check", suspectList);

  function draw() {
    const { report, reportFault, isReportStale, supports, mayChange } = episode;
    element.classList.toggle("stale", isReportStale);
    if (!report) return show(element, h("p", { class: "blank muted" }, reportFault ?? "Working…"));
    const method = [
      `Estimated by trying ${count(report.tested, "example")} (“supports”) against the others, `,
      `at the saved ${eta(report.expectation.threshold)}. `,
      "Pictures unlike your examples will do worse.",
    ];
    const isCurrent = ({ id, label }) => supports.get(id)?.label === label;
    const suspects = mayChange ? doubtful(report).filter(isCurrent) : [];
    show(
      suspectList,
      suspects.map((each) => suspectOf(each.id)(each)),
    );
    show(
      element,
      figures(report),
      muted(method),
      panel("Advice", advice(report, supports)),
      suspects.length > 0 && suspectPanel,
      report.labels.length > 0 && panel("Labels", labelTable(report, pager)),
    );
  }

  episode.watch(["report", "supports"], draw);
  return element;
}

function figures({ accuracy, expectation }) {
  const figure = (value, text, rate) =>
    h(
      "div",
      { class: "card figure" },
      h("strong", {}, share(value)),
      text,
      rate &&
        h("small", { class: "muted" }, `Likely ${percent(rate.low)} to ${percent(rate.high)}`),
    );
  const ofRate = (name) => figure(expectation[name]?.expected, RATES[name], expectation[name]);
  return h(
    "div",
    { class: "figures" },
    ["known_right", "unknown_accepted"].map(ofRate),
    figure(accuracy, "of examples have their own label as the best guess"),
  );
}

function advice({ recommendations }, supports) {
  if (!recommendations.length) return muted("Nothing stands out to improve.");
  const item = ({ text, support_ids: ids }) => {
    const names = ids.slice(0, FILES_NAMED).map((id) => supports.get(id)?.file ?? id);
    const more = ids.length > FILES_NAMED ? ` and ${ids.length - FILES_NAMED} more` : "";
    return h("li", {}, text, names.length > 0 && muted(names.join(", "), more));
  };
  return h("ul", {}, recommendations.map(item));
}

function doubtful({ suspects, shared }) {
  const twins = shared.flatMap(({ support_ids, labels }) =>
    support_ids.map((id, n) => ({
      id,
      label: labels[n],
      note: `The same picture is under “${labels.at(n - 1)}”`,
    })),
  );
  const strays = suspects.map(({ support_id: id, label, looks_like }) =>
    looks_like === UNKNOWN
      ? { id, label, note: "Unlike the rest of its label" }
      : { id, label, note: `Looks like “${looks_like}”`, instead: looks_like },
  );
  return [...new Map([...strays, ...twins].map((each) => [each.id, each])).values()];
}

/** Gives a function that shows what is doubtful about the support. */
function suspectCard(episode, id) {
  const [title, remark] = [h("strong"), h("small", { class: "muted" })];
  const move = button("", () => moveExamples(episode, [id], betterLabel), { class: "chip" });
  const remove = button("Remove", () => removeExamples(episode, [id]), { class: "chip" });
  const buttons = h("div", { class: "row corrections" }, move, remove);
  const element = h(
    "article",
    { class: "card result" },
    examplePicture(episode, id),
    title,
    remark,
    buttons,
  );
  let betterLabel;
  return ({ label, note, instead }) => {
    [title.textContent, remark.textContent, betterLabel] = [labelTitle(label), note, instead];
    Object.assign(move, { textContent: `Move to ${instead}`, hidden: !instead });
    return element;
  };
}

function labelTable({ labels, confusions }, pager) {
  const worstFirst = labels.toSorted((a, b) => (a.known_right ?? -1) - (b.known_right ?? -1));
  const [shown, more] = pager.part(worstFirst);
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
  return [h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, shown.map(row))), more];
}
