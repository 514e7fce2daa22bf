// The panel in which η is moved, understood and saved. Every figure in it is the service's.

import { acceptDrops, chooseFiles } from "../files/sources.js";
import { offerUndo, select } from "../widgets/dialogs.js";
import { button, h, muted, show, svg } from "../widgets/dom.js";
import { certaintyNeeded, count, eta, inOurWords, percent, range } from "../widgets/words.js";
import { VALIDATION_HINT, addValidation, howTaken } from "./validation.js";

export const RATES = {
  known_right: "of pictures of your labels get the right one",
  known_kept: "of pictures of your labels get a label",
  unknown_accepted: "of other things get a label by mistake",
};
const CHARTED = ["known_right", "unknown_accepted"];
const TARGETS = {
  "Label at most 5% of strangers": { max_unknown_accepted: 0.05 },
  "Label at most 1% of strangers": { max_unknown_accepted: 0.01 },
  "Label 90% of my things": { min_known_kept: 0.9 },
  "Label 99% of my things": { min_known_kept: 0.99 },
};
const [LEFT, RIGHT, TOP, BOTTOM] = [36, 292, 8, 94];

/** `hasOutlook` adds the report's rates and tuning, which hold only for whole pictures. */
export function thresholdPanel(episode, { hasOutlook }) {
  const oninput = () => episode.moveThreshold(slider.valueAsNumber);
  // The report's curve has a point for each step.
  const slider = h("input", { id: "eta", type: "range", min: 0, max: 1, step: 0.01, oninput });
  const value = h("span", {
    class: "eta",
    title: "Eta, the threshold: the most doubt that is allowed",
  });
  const meaning = h("p");
  const save = button("Save", saveThreshold, { class: "primary" });
  const reset = button("Reset", () => settle(episode.saved.threshold));
  // Only a narrow screen folds the outlook away.
  const unfold = button("Details", toggle, { class: "link unfold", "aria-expanded": "false" });
  const ends = ["More unknown", "More labels"].map((text) => h("small", {}, text));

  function toggle() {
    unfold.ariaExpanded = element.classList.toggle("unfolded");
    element.scrollIntoView({ block: "nearest" });
  }

  function settle(threshold) {
    slider.focus({ preventScroll: true });
    episode.moveThreshold(threshold);
  }

  async function saveThreshold() {
    const action = await episode.saveThreshold();
    slider.focus({ preventScroll: true });
    offerUndo(episode, action, "Saved for all who use it.");
  }

  episode.watch(["threshold", "supports"], () => {
    const { threshold, saved } = episode;
    slider.value = threshold;
    value.textContent = eta(threshold);
    slider.ariaValueText = meaning.textContent = meaningOf(threshold);
    save.disabled = reset.disabled = threshold === saved.threshold;
  });

  const element = h(
    "aside",
    { class: "card threshold" },
    h("header", {}, h("h2", {}, h("label", { for: "eta" }, "How strict?")), value),
    slider,
    h("div", { class: "ends muted" }, ends),
    h("div", { class: "row" }, episode.mayChange && save, reset, unfold),
    h("div", { class: "outlook" }, meaning, hasOutlook && [outlook(episode), tuner(episode)]),
  );
  return element;
}

function meaningOf(threshold) {
  if (threshold === 1) return "Every picture gets its best label, however poor the fit.";
  return `A label is given only if Kenshot is at least ${certaintyNeeded(threshold)} sure of it.`;
}

function outlook(episode) {
  const [element, list] = [h("div"), h("ul", { class: "rates" })];
  episode.watch(["threshold", "report"], () => {
    const { report, reportFault, expectation, tuning, isReportStale } = episode;
    element.classList.toggle("stale", isReportStale && !tuning);
    if (!expectation) return show(element, muted(reportFault ?? "Working out what to expect…"));
    const asked = tuning?.target.min_known_kept ? ["known_kept"] : [];
    const rates = [...asked, ...CHARTED].filter((rate) => expectation[rate]);
    if (!rates.length)
      return show(element, muted("Add a few examples of each label to see what to expect."));
    const readings = rates.map((rate) => reading(rate, expectation[rate]));
    const { validation } = episode.saved;
    const basis =
      validation > 0 &&
      h(
        "small",
        { class: "muted" },
        `Measured with your ${count(validation, "validation picture")}:`,
      );
    const curve = report && chart(report.curve, expectation);
    show(element, curve, basis, show(list, readings));
  });
  return element;
}

function reading(name, rate) {
  return h(
    "li",
    { class: name },
    h("strong", {}, percent(rate.expected)),
    h("span", {}, RATES[name], h("span", { class: "muted" }, ` (likely ${range(rate)})`)),
  );
}

function chart(curve, expectation) {
  const across = (threshold) => LEFT + threshold * (RIGHT - LEFT);
  const up = (share) => BOTTOM - share * (BOTTOM - TOP);
  const x = across(expectation.threshold);
  const series = (rate) => {
    const points = curve.map((at) => `${across(at.threshold)},${up(at[rate].expected)}`);
    const mark = svg("circle", { cx: x, cy: up(expectation[rate].expected), r: 4 });
    return svg("g", { class: rate }, svg("polyline", { points: points.join(" ") }), mark);
  };
  return svg(
    "svg",
    { class: "curve", viewBox: "0 0 300 112", role: "img", "aria-label": "The two rates, by η" },
    [0, 0.5, 1].map((share) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: up(share), y2: up(share) }),
      svg("text", { x: LEFT - 6, y: up(share) + 3, "text-anchor": "end" }, percent(share)),
      svg("text", { x: across(share), y: 109, "text-anchor": "middle" }, share || "η = 0"),
    ]),
    svg("line", { class: "mark", x1: x, x2: x, y1: TOP, y2: BOTTOM }),
    CHARTED.filter((rate) => expectation[rate] && curve[0][rate]).map(series),
  );
}

/** "Choose it for me", from the validation pictures, or else from the examples. */
function tuner(episode) {
  const onchange = () => episode.tuning && find();
  const target = select(Object.keys(TARGETS), { "aria-label": "Target", onchange });
  const findings = h("div", { class: "findings", role: "status" });

  async function find() {
    // The figures for another target would be taken for this one's.
    episode.moveThreshold(episode.threshold);
    show(findings, h("progress", { "aria-label": "Finding" }));
    await episode.tune(Object.values(TARGETS)[target.value]).finally(draw);
  }

  async function take(files) {
    await addValidation(episode, files);
    await find();
  }

  function draw() {
    const { tuning, saved } = episode;
    if (!tuning) return show(findings);
    const folders = tuning.validation_labels.map((each) => h("li", {}, howTaken(each)));
    show(
      findings,
      tuning.threshold !== null && h("p", {}, comparison(tuning.threshold, saved.threshold)),
      folders.length > 0 && h("ul", { class: "files" }, folders),
      tuning.advice.map((line) => h("p", { class: "warn" }, inOurWords(line))),
    );
  }

  episode.watch(["threshold"], draw);
  const zone = h(
    "div",
    { class: "dropzone" },
    muted(
      `For surer figures, drop validation pictures here. ${VALIDATION_HINT} They are kept under Report.`,
    ),
    button("Choose validation pictures", () => chooseFiles(take, { webkitdirectory: true })),
  );
  const element = h(
    "details",
    { class: "tuner" },
    h("summary", {}, "Choose it for me"),
    h("div", { class: "target" }, target, button("Find", find)),
    findings,
    episode.mayChange && zone,
  );
  return episode.mayChange ? acceptDrops(element, take) : element;
}

function comparison(found, saved) {
  if (found === saved) return "This is the saved η.";
  return found > saved
    ? `This is looser than the saved ${eta(saved)}: more pictures get a label, also ones that Kenshot is less sure of.`
    : `This is stricter than the saved ${eta(saved)}: more pictures are left unknown.`;
}
