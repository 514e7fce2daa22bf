// The panel in which η is moved, understood and saved.

import { tradeOff } from "../widgets/curve.js";
import { button, h, show } from "../widgets/dom.js";
import { notify } from "../widgets/notices.js";
import { percent } from "../widgets/words.js";

const TARGETS = {
  "Label at most 5% of strangers": { max_unknown_accepted: 0.05 },
  "Label at most 1% of strangers": { max_unknown_accepted: 0.01 },
  "Label 90% of my things": { min_known_kept: 0.9 },
  "Label 99% of my things": { min_known_kept: 0.99 },
};

export function thresholdPanel(episode) {
  const advice = h("div", { class: "muted", role: "status" });
  const move = (threshold) => {
    show(advice);
    episode.moveThreshold(threshold);
  };
  const oninput = () => move(slider.valueAsNumber);
  const slider = h("input", { id: "eta", type: "range", min: 0, max: 1, step: 0.01, oninput });
  const value = h("span", { class: "eta" });
  const meaning = h("p");
  const expectations = h("div");
  const save = button("Save", saveThreshold, { class: "primary" });
  const reset = button("Reset", () => move(episode.saved.threshold));
  const target = h("select", { "aria-label": "Target" });
  target.append(...Object.keys(TARGETS).map((text) => h("option", {}, text)));

  async function saveThreshold() {
    await episode.saveThreshold();
    slider.focus();
    notify("Saved. Every client of this episode now uses it.");
  }

  async function suggest() {
    const tuning = await episode.suggestThreshold(TARGETS[target.value]);
    show(
      advice,
      tuning.advice.map((line) => h("p", {}, line)),
    );
  }

  episode.watch(["threshold", "report"], () => {
    const { threshold, saved, report, reportFault } = episode;
    slider.value = threshold;
    value.textContent = `η = ${threshold.toFixed(2)}`;
    slider.ariaValueText = meaning.textContent = meaningOf(threshold);
    save.disabled = reset.disabled = threshold === saved.threshold;
    const absence = h("p", { class: "muted" }, reportFault ?? "Working out what to expect…");
    show(expectations, report ? tradeOff(report.curve, threshold) : absence);
  });

  return h(
    "aside",
    { class: "threshold" },
    h(
      "div",
      { class: "card dial" },
      h("header", {}, h("h2", {}, h("label", { for: "eta" }, "How strict?")), value),
      slider,
      h(
        "div",
        { class: "ends muted" },
        h("small", {}, "More unknown"),
        h("small", {}, "More labels"),
      ),
    ),
    h(
      "div",
      { class: "card outlook" },
      meaning,
      expectations,
      h("div", { class: "row" }, save, reset),
      h(
        "details",
        {},
        h("summary", {}, "Choose it for me"),
        h("div", { class: "target" }, target, button("Find", suggest)),
        advice,
      ),
    ),
  );
}

function meaningOf(threshold) {
  if (threshold === 1) return "Every picture gets its best label, however poor the fit.";
  return `A picture gets a label only if Kenshot is at least ${percent(1 - threshold)} sure of it.`;
}
