// How an episode looks at pictures: for defects, for several tags, or at only a part of each.

import { INSPECT } from "../client/episode.js";
import { boxEditor, boxOf, cropOf, isWhole, place } from "../widgets/boxes.js";
import { ask, checkbox, offerUndo } from "../widgets/dialogs.js";
import { button, h, muted, show } from "../widgets/dom.js";
import { preview } from "../widgets/images.js";
import { percent } from "../widgets/words.js";

const CROP_TITLE = "Look at only a part of each picture";
const CROP_HINT =
  "For a fixed camera. Drag over the part that matters. It cannot change once there are pictures.";
const PICTURES_TRIED = 5;

const hint = (text) => [h("br"), h("small", { class: "muted" }, text)];

export const sizeOf = ({ width, height }) => `${percent(width)} × ${percent(height)}`;

export function settingsPanel(episode) {
  async function save(title, json) {
    const action = await episode.update(title, json);
    offerUndo(episode, action, "Saved.");
  }

  const tickBox = (change) => h("input", { type: "checkbox", onchange: change });
  const alike = tickBox(() =>
    save("Choose the scorer", { scorer: alike.checked ? INSPECT : null }),
  );
  const several = tickBox(() => save("Allow several tags", { multi_label: several.checked }));
  const crop = h("div", { class: "row crop-setting" });
  const change = button("", changeCrop, { class: "link" });

  async function changeCrop() {
    // There is no picture to draw on yet.
    const editor = cropEditor(h("canvas", { width: 640, height: 480 }), episode.saved.crop);
    if (await ask(CROP_TITLE, [muted(CROP_HINT), editor.element], "Save"))
      await save("Set the crop", { crop: editor.value() });
  }

  episode.watch(["supports"], () => {
    const { saved, hasPictures } = episode;
    [alike.checked, several.checked] = [saved.scorer === INSPECT, saved.multi_label];
    change.textContent = saved.crop ? "Change the crop…" : `${CROP_TITLE}…`;
    show(crop, saved.crop && cropSketch(boxOf(saved.crop)), !hasPictures && change);
  });
  return h(
    "div",
    { class: "settings" },
    checkbox(several, "A photo can have several tags", hint("Each label is judged by itself.")),
    alikeField(alike, episode.scorers),
    crop,
  );
}

function cropSketch(box) {
  const from = `${percent(box.x)} from the left and ${percent(box.y)} from the top.`;
  return [
    h("span", { class: "crop-sketch" }, place(h("span"), box)),
    h("span", {}, `It looks at ${sizeOf(box)} of each picture`, hint(from)),
  ];
}

/** The plain way to choose the scorer for inspection, if the model has it. */
export function alikeField(box, scorers) {
  const more = hint("For parts and surfaces: Kenshot then looks for small defects.");
  return scorers.includes(INSPECT) && checkbox(box, "These should all look alike", more);
}

/** Gives {element, value()}. The crop holds whether its section is open or folded. */
export function cropField(pictures, crop) {
  const size = h("b");
  const element = h("details", {}, h("summary", {}, CROP_TITLE, size), muted(CROP_HINT));

  function onchange(changed) {
    crop = changed;
    size.textContent = crop ? `: ${sizeOf(boxOf(crop))}` : "";
  }

  async function showEditor() {
    for (const picture of pictures.slice(0, PICTURES_TRIED)) {
      const image = await preview(picture).catch(() => null);
      if (!image) continue;
      element.append(cropEditor(image, crop, onchange).element);
      return element.scrollIntoView({ block: "nearest" });
    }
  }

  onchange(crop);
  element.addEventListener("toggle", showEditor, { once: true });
  return { element, value: () => crop };
}

function cropEditor(image, crop, onchange = () => {}) {
  const editor = boxEditor(image, crop && boxOf(crop), (box) => {
    crop = box && !isWhole(box) ? cropOf(box) : null;
    onchange(crop);
  });
  editor.element.append(button("Use the whole picture", () => editor.set(null)));
  return { element: editor.element, value: () => crop };
}
