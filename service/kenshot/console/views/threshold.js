// The panel in which η is moved, understood and saved. Every figure in it is the service's.

import { listFiles, noPictures } from "../files/listing.js";
import { acceptDrops, chooseFiles } from "../files/sources.js";
import { fileList, notify, select } from "../widgets/dialogs.js";
import { button, h, muted, show, svg } from "../widgets/dom.js";
import { UNKNOWN, certaintyNeeded, count, eta, percent } from "../widgets/words.js";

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
  const range = { type: "range", min: 0, max: 1, step: 0.01 };
  const slider = h("input", { id: "eta", ...range, oninput });
  const value = h("span", { class: "eta" });
  const meaning = h("p");
  const save = button("Save", saveThreshold, { class: "primary" });
  const reset = button("Reset", () => settle(episode.saved.threshold));
  // Only a narrow screen folds the outlook away.
  const unfold = button("Details", toggle, { class: "link unfold", "aria-expanded": "false" });
  const ends = ["More unknown", "More labels"].map((text) => h("small", {}, text));

  function toggle() {
    unfold.ariaExpanded = element.classList.toggle("unfolded");
  }

  function settle(threshold) {
    slider.focus({ preventScroll: true });
    episode.moveThreshold(threshold);
  }

  async function saveThreshold() {
    await episode.saveThreshold();
    slider.focus({ preventScroll: true });
    notify("Saved. Every client of this episode now uses it.");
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
  const element = h("div");
  episode.watch(["threshold", "report"], () => {
    const { report, reportFault, expectation, tuning, isReportStale } = episode;
    element.classList.toggle("stale", isReportStale && !tuning);
    if (!expectation) return show(element, muted(reportFault ?? "Working out what to expect…"));
    const asked = tuning?.target.min_known_kept ? ["known_kept"] : [];
    const rates = [...asked, ...CHARTED].filter((rate) => expectation[rate]);
    if (!rates.length)
      return show(element, muted("Add a few examples of each label to see what to expect."));
    const readings = rates.map((rate) => reading(rate, expectation[rate]));
    // The curve is from the examples, and would contradict figures from other pictures.
    const isValidated = tuning?.pictures && expectation === tuning.expectation;
    const above = isValidated
      ? muted(`Measured with your ${count(tuning.pictures, "validation picture")}:`)
      : report && chart(report.curve, expectation);
    show(element, above, h("ul", { class: "rates" }, readings));
  });
  return element;
}

function reading(rate, { expected, low, high }) {
  const range = h("span", { class: "muted" }, ` (likely ${percent(low)} to ${percent(high)})`);
  return h(
    "li",
    { class: rate },
    h("strong", {}, percent(expected)),
    h("span", {}, RATES[rate], range),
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

/** "Choose it for me", from the examples or from pictures that the user drops on it. */
function tuner(episode) {
  const target = select(Object.keys(TARGETS), { "aria-label": "Target" });
  const findings = h("div", { class: "findings", role: "status" });
  const forget = button("Use the examples instead", () => findWith([]), {
    class: "link",
    hidden: true,
  });
  let validation = [];

  async function find() {
    show(findings, h("progress", { "aria-label": "Finding" }));
    await episode.tune(Object.values(TARGETS)[target.value], validation).finally(draw);
  }

  function findWith(pictures) {
    validation = pictures;
    forget.hidden = !pictures.length;
    return find();
  }

  async function take(files) {
    const { pictures, skipped } = await listFiles(files, { labelled: true });
    if (!pictures.length) throw noPictures(skipped);
    const placed = pictures.filter(({ isStray }) => !isStray);
    await findWith(placed.map((picture) => ({ ...picture, label: picture.label ?? UNKNOWN })));
  }

  function draw() {
    const { tuning, saved } = episode;
    if (!tuning) return show(findings);
    show(
      findings,
      tuning.threshold !== null && h("p", {}, comparison(tuning.threshold, saved.threshold)),
      tuning.advice.map((line) => h("p", { class: "warn" }, line)),
      tuning.faults.length > 0 && [muted("Left out:"), fileList(tuning.faults)],
    );
  }

  episode.watch(["threshold"], draw);
  const element = h(
    "details",
    { class: "tuner" },
    h("summary", {}, "Choose it for me"),
    h("div", { class: "target" }, target, button("Find", find)),
    findings,
    h(
      "div",
      { class: "dropzone" },
      muted(
        "For surer figures, drop validation pictures here, in a folder for each label. Other folders and loose pictures count as strangers. None is stored.",
      ),
      button("Choose validation pictures", () => chooseFiles(take, { webkitdirectory: true })),
      forget,
    ),
  );
  return acceptDrops(element, take);
}

function comparison(found, saved) {
  if (found === saved) return "This is the saved η.";
  return found > saved
    ? `This is looser than the saved ${eta(saved)}: more pictures get a label, also ones that Kenshot is less sure of.`
    : `This is stricter than the saved ${eta(saved)}: more pictures are left unknown.`;
}
