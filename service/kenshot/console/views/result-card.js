// One tagged picture, with the buttons that correct it.

import { baseName } from "../files/pictures.js";
import { preview } from "../files/previews.js";
import { askForLabel } from "../widgets/dialog.js";
import { button, h, show } from "../widgets/dom.js";
import { thumbnail } from "../widgets/image.js";
import { notify } from "../widgets/notices.js";
import { certainty, reasonFor } from "../widgets/words.js";
import { showWhy } from "./why.js";

let made = 0;

/** Gives a function that brings the card up to date and returns it. */
export function resultCard(episode, query) {
  const { queries } = episode;
  const name = baseName(query.picture.path);
  const image = thumbnail(() =>
    preview(query.picture, { crop: episode.saved.crop, longSide: 400 }),
  );
  const card = h("article", { class: "card result", "aria-label": name });
  const number = made++;
  const key = (name) => ({ "data-key": `${number} ${name}` });
  let drawn;

  async function teach(label) {
    if (!label) return;
    await episode.teach(query, label);
    const role = label === "unknown" ? "a counter-example" : `an example of “${label}”`;
    notify(`${name} is now ${role}.`);
  }

  async function teachOther() {
    const question = { title: `What is ${name}?`, text: "Type a new label, or one that is there." };
    await teach(await askForLabel({ ...question, action: "Teach", suggestions: episode.labels }));
  }

  function choice(text, label, title) {
    const pressed = String(queries.taught(query) === label);
    const attributes = { class: "chip", title, "aria-pressed": pressed, ...key(`is ${label}`) };
    return button(text, () => teach(label), attributes);
  }

  function corrections({ candidates }) {
    return h(
      "div",
      { class: "row corrections", role: "group", "aria-label": "Teach it as" },
      h("small", { class: "muted", "aria-hidden": "true" }, "Teach:"),
      candidates.map(({ label }) => choice(label, label, `Make it an example of “${label}”`)),
      choice("None", "unknown", "Make it a counter-example: it has none of the labels"),
      button("Other…", teachOther, { class: "chip", title: "Another label", ...key("other") }),
    );
  }

  function verdict(result) {
    if (queries.taught(query)) {
      const undo = button("Undo", () => episode.remove([query.supportId]), {
        class: "link",
        ...key("why"),
      });
      return [h("strong", {}, "Taught by you"), query.canUndo && undo];
    }
    const isUnknown = queries.labelOf(query) === "unknown";
    const words = isUnknown ? reasonFor(result) : `${certainty(result)} sure`;
    const why = button("Why?", () => showWhy(episode, query), { class: "link", ...key("why") });
    return [h("strong", {}, words), result.candidates.length > 0 && why];
  }

  return () => {
    const { result } = query;
    const state = JSON.stringify([result, queries.labelOf(query), queries.taught(query)]);
    if (state === drawn) return card;
    drawn = state;
    const file = h("small", { class: "muted", title: query.picture.path }, name);
    if (result.error) return show(card, file, h("p", {}, result.error.detail));
    return show(
      card,
      image,
      h("div", { class: "verdict" }, verdict(result)),
      file,
      corrections(result),
    );
  };
}
