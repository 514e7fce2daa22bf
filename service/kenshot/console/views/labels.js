// What can be said of a label itself: its name, its descriptions and its metadata.

import {
  ask,
  askForLabel,
  checked,
  field,
  notify,
  offerUndo,
  wordsInput,
} from "../widgets/dialogs.js";
import { h, muted } from "../widgets/dom.js";
import { UNKNOWN, count, labelTitle, listed, quoted, wordsIn } from "../widgets/words.js";

const METADATA_EXAMPLE = '{"sku": "A-1042", "price": 2.49}';

/** From an item of the list of labels. */
export function aboutLabel({ descriptions, metadata }) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const pair = ([name, value]) => h("li", { class: "chip" }, name, h("b", {}, text(value)));
  const pairs = Object.entries(metadata ?? {});
  return [
    descriptions.length > 0 && muted(`In words: ${listed(descriptions.map(quoted))}`),
    pairs.length > 0 && h("ul", { class: "row chips", "aria-label": "Metadata" }, pairs.map(pair)),
  ];
}

export async function addWords(episode) {
  const input = wordsInput({ autofocus: true });
  const content = [muted("Each word becomes a label, and needs no photo."), field("Words", input)];
  if (!(await ask("Add labels in words", content, "Add"))) return;
  const words = wordsIn(input.value).filter((word) => !episode.labels.includes(word));
  if (!words.length) return notify("Those labels are there already.");
  const action = await episode.writeLabels(
    words.map((label) => ({ label, descriptions: [label] })),
  );
  offerUndo(episode, action, `Added ${count(words.length, "label")}.`);
}

export async function describeLabel(episode, { label, descriptions, metadata }) {
  const written = Object.keys(metadata ?? {}).length ? JSON.stringify(metadata, null, 2) : "";
  const words = h("textarea", { rows: 3, autofocus: true }, descriptions.join("\n"));
  const json = checked(
    h("textarea", { rows: 4, placeholder: METADATA_EXAMPLE, spellcheck: "false" }, written),
    (text) => !objectIn(text) && `Write a JSON object, such as ${METADATA_EXAMPLE}.`,
  );
  const purpose = label === UNKNOWN ? "what to turn away" : "what belongs to it";
  const content = [
    field("Descriptions, one on each line", words),
    muted(`Say ${purpose}, as you would finish “this is a photo of …”.`),
    label !== UNKNOWN && [
      field("Metadata", json),
      muted("Your own data, such as a price. Programs get it with every answer."),
    ],
  ];

  async function save() {
    const lines = words.value.split("\n").filter((line) => line.trim());
    // What is left out stays exactly as it is, also a number too long for a browser.
    const changed = json.value !== written && { metadata: objectIn(json.value) };
    const action = await episode.writeLabels([{ label, descriptions: lines, ...changed }]);
    offerUndo(episode, action, `Saved “${labelTitle(label)}”.`);
  }

  await ask(`Describe “${labelTitle(label)}”`, content, "Save", { save });
}

function objectIn(text) {
  try {
    const value = JSON.parse(text.trim() || "{}");
    return typeof value === "object" && !Array.isArray(value) && value;
  } catch {
    return null;
  }
}

export async function renameLabel(episode, label) {
  const question = { title: `Rename “${label}”`, text: "Another label’s name merges the two." };
  const labels = episode.labels.filter((other) => other !== label);
  const renamed = await askForLabel({ ...question, action: "Rename", labels, value: label });
  if (!renamed || renamed === label) return;
  const [verb, to] = labels.includes(renamed) ? ["Merged", "into"] : ["Renamed", "to"];
  const action = await episode.renameLabel(label, renamed);
  offerUndo(episode, action, `${verb} “${labelTitle(label)}” ${to} “${labelTitle(renamed)}”.`);
}

export async function removeLabel(episode, label) {
  await episode.refresh();
  const size = episode.saved.labels[label];
  if (size === undefined) return notify(`“${label}” is gone already.`);
  const examples = size ? ` and its ${count(size, "example")}` : "";
  offerUndo(
    episode,
    await episode.removeLabel(label),
    `Removed “${labelTitle(label)}”${examples}.`,
  );
}
