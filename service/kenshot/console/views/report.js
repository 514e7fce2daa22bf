// The "Report" tab: how well the episode works, and what would improve it.

import { Pager, button, h, kept, muted, panel, show } from "../widgets/dom.js";
import { storedPicture } from "../widgets/tiles.js";
import {
  UNKNOWN,
  count,
  eta,
  inOurWords,
  labelTitle,
  percent,
  range,
  someOf,
} from "../widgets/words.js";
import { moveExamples, relabelExamples, removeExamples } from "./examples.js";
import { RATES } from "./threshold.js";
import { validationPanel } from "./validation.js";

const share = (value) => (value == null ? "–" : percent(value));

/** What the report's `error` rests on. */
export function basisOf({ source, tested }, { saved }) {
  if (source === "validation")
    return `Counted on your ${count(saved.validation, "validation picture")}.`;
  if (source === "samples")
    return `Estimated from how sure Kenshot is of the ${count(saved.samples, "unsorted picture")}.`;
  return `Estimated by trying ${count(tested, "example")} against the others, so pictures unlike them will do worse.`;
}

export function reportTab(episode) {
  const element = h("div", { class: "report" });
  const pager = new Pager(25, draw);
  const suspectOf = kept((id) => suspectCard(episode, id));
  const suspectList = h("div", { class: "results" });
  const suspectPanel = panel("Examples to check", suspectList);
  const validation = episode.mayChange && validationPanel(episode, element);

  function draw() {
    const { report, reportFault, isReportStale, supports, mayChange } = episode;
    element.classList.toggle("stale", isReportStale);
    if (!report) return show(element, h("p", { class: "blank muted" }, reportFault ?? "Working…"));
    const method = `${basisOf(report, episode)} All figures are for the saved ${eta(report.expectation.threshold)}.`;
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
      report.fixed_view &&
        muted("The examples show one fixed view, so pictures are compared in place."),
      panel("Advice", advice(report, supports)),
      suspects.length > 0 && suspectPanel,
      validation,
      report.labels.length > 0 && panel("Labels", labelTable(report, pager)),
    );
  }

  episode.watch(["report", "supports"], draw);
  return element;
}

function figures({ error, expectation }) {
  const figure = (rate, text) =>
    h(
      "div",
      { class: "card figure" },
      h("strong", {}, share(rate?.expected)),
      text,
      rate && h("small", { class: "muted" }, `Likely ${range(rate)}`),
    );
  return h(
    "div",
    { class: "figures" },
    figure(error, "of pictures get a wrong answer"),
    ["known_right", "unknown_accepted"].map((name) => figure(expectation[name], RATES[name])),
  );
}

function advice({ recommendations }, supports) {
  if (!recommendations.length) return muted("Nothing stands out to improve.");
  const item = ({ text, support_ids: ids }) => {
    const names = ids.map((id) => supports.get(id)?.file ?? id);
    return h("li", {}, inOurWords(text), names.length > 0 && muted(someOf(names)));
  };
  return h("ul", {}, recommendations.map(item));
}

function doubtful({ suspects, shared }) {
  const twins = shared.flatMap(({ support_ids, labels }) =>
    support_ids.map((id, n) => ({
      id,
      label: labels[n],
      note: `The same picture is under “${labels.at(n - 1)}”`,
      instead: labels.at(n - 1),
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
  const relabel = button("Relabel…", () => relabelExamples(episode, [id]), { class: "chip" });
  const buttons = h("div", { class: "row corrections" }, move, relabel, remove);
  const element = h(
    "article",
    { class: "card result" },
    storedPicture(episode, "supports", episode.supports.get(id)),
    title,
    remark,
    buttons,
  );
  let betterLabel;
  return ({ label, note, instead }) => {
    [title.textContent, remark.textContent, betterLabel] = [labelTitle(label), note, instead];
    Object.assign(move, { textContent: `Move to ${labelTitle(instead)}`, hidden: !instead });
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
