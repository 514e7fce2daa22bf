// What the tabs that ask about pictures share: the drop zone, the tally and the threshold's panel.

import { acceptDrops, acceptPastes, dropzone, takePhoto } from "../files/sources.js";
import { askForLabel, leftOut } from "../widgets/dialogs.js";
import { button, h, kept, show } from "../widgets/dom.js";
import { UNKNOWN, count, roleOf } from "../widgets/words.js";
import { unlessRestoring } from "./enrol.js";

/** `tally()` words the results so far. `tools` are buttons for all of them. */
export function queryLayout(episode, queries, { hint, tally, tools, results, panel }) {
  const words = h("span", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const retry = button("", () => episode.retry(), { class: "link" });
  const clear = button("Clear", () => queries.clear(), { class: "quiet" });
  const status = h(
    "div",
    { class: "row tally muted" },
    words,
    bar,
    retry,
    h("span", { class: "row" }, tools, clear),
  );
  const answers = h("div", { class: "answers" });
  const skippedOf = kept(leftOut, new WeakMap());

  function update() {
    const { all, failed, skipped } = queries;
    const waiting = all.filter(({ isWaiting }) => isWaiting).length;
    words.textContent = `${count(all.length, "picture")}: ${tally()}`;
    retry.textContent = `Try ${failed.length} again`;
    [status.hidden, bar.hidden, retry.hidden] = [!all.length, !waiting, !failed.length];
    bar.value = 1 - waiting / (all.length || 1);
    show(answers, status, skippedOf(skipped), results);
  }

  episode.watch(["queries", "threshold", "supports"], update);
  const take = unlessRestoring(episode, (photos) => queries.add(photos));
  const zone = dropzone(
    "Drop or paste pictures",
    hint,
    take,
    button("Take a photo", () => takePhoto(take)),
  );
  const element = h("div", { class: "tagging" }, zone, panel, answers);
  acceptPastes(element, take, episode.signal);
  return acceptDrops(element, take);
}

/** Buttons that hand `teach` a label. Gives a function that shows them, and those taught. */
export function corrections(episode, name, teach) {
  const heading = h("small", { class: "muted", "aria-hidden": "true" }, "Teach:");
  const element = h("div", {
    class: "row corrections",
    role: "group",
    "aria-label": "Teach it as",
  });
  const chipOf = kept((label) => {
    const attributes = { class: "chip", title: `Make it ${roleOf(label)}` };
    return button(label === UNKNOWN ? "None" : label, () => teach(label), attributes);
  });
  const other = button("Other…", teachOther, { class: "chip", title: "Another label" });

  async function teachOther() {
    const label = await askWhatItIs(episode, name);
    if (label) await teach(label);
  }

  return (labels, taught) => {
    const all = [...labels, UNKNOWN];
    for (const label of all) chipOf(label).ariaPressed = taught.includes(label);
    return show(element, heading, all.map(chipOf), other);
  };
}

export function askWhatItIs({ labels }, name) {
  const text = "Type one of your labels, or a new one.";
  return askForLabel({ title: `What is ${name}?`, text, action: "Teach", labels });
}
