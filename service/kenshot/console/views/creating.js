// Making an episode, from dropped examples or from words.

import { Action } from "../client/actions.js";
import { INSPECT } from "../client/episode.js";
import { send } from "../client/http.js";
import { forgetNotes } from "../client/notes.js";
import { Upload } from "../client/uploads.js";
import { checked, field, notify } from "../widgets/dialogs.js";
import { h } from "../widgets/dom.js";
import { examplesForm, uploadDialog } from "./enrol.js";
import { alikeField } from "./settings.js";

const ID = /^[A-Za-z0-9][\w.-]*$/;
const WORDS_IN_ID = 3;

/** The episode is kept only if the user sees it through and something has gone in. */
export async function newEpisode(files, takenIds, scorers) {
  const form = await examplesForm(files, { labels: [], crop: null, isEmpty: true });
  const name = nameInput(freeId(form.exportedId ?? idFrom(rootOf(files)), takenIds));
  const alike = h("input", { type: "checkbox" });
  const making = new Action();
  let upload = null;

  async function create(signal, onProgress) {
    if (!upload) {
      const settings = { ...form.settings(), ...(alike.checked && { scorer: INSPECT }) };
      const id = await makeEpisode(making, { id: name.value, ...settings });
      upload = form.fill(new Upload(id, "examples"));
    }
    await upload.run(signal, onProgress);
    return upload;
  }

  const address = location.hash;
  const content = [
    field("Name", name),
    form.element,
    !form.exportedId && alikeField(alike, scorers),
  ];
  const isDone = await uploadDialog("New episode", content, "Create", create, () => upload);
  if (!upload) return;
  const id = upload.episodeId;
  if (isDone && (upload.stored || !upload.faults.length)) {
    if (location.hash === address) location.hash = `#/${id}`;
    return;
  }
  await send({ method: "DELETE", path: `episodes/${id}` }).catch(({ message }) => {
    throw new Error(`The unfinished episode “${id}” could not be deleted. ${message}`);
  });
  forgetNotes(id);
  notify("No episode was made.");
}

/** Resolves to its id. */
export async function episodeOfWords(words, multi_label, takenIds) {
  const id = freeId(idFrom(words.slice(0, WORDS_IN_ID).join(" ")), takenIds);
  return makeEpisode(new Action(), { id, words, multi_label }).catch((error) => {
    if (error.code !== "episode_exists") throw error;
    return episodeOfWords(words, multi_label, [...takenIds, id]);
  });
}

/** It cannot be stopped, because only its answer tells whether there is an episode to take back. */
async function makeEpisode(action, json) {
  const call = { title: "Make the episode", episodeId: json.id, method: "POST", path: "episodes" };
  const { id } = await action.send({ ...call, json }, { part: json.id });
  forgetNotes(id);
  return id;
}

/** A space becomes a dash as it is typed. */
function nameInput(value) {
  function oninput() {
    for (const { index } of input.value.matchAll(/\s/g)) input.setRangeText("-", index, index + 1);
  }

  const input = h("input", { value, maxlength: 128, autofocus: true, oninput });
  const rule = "Use English letters, digits, dots and dashes, and start with a letter or a digit.";
  return checked(input, (id) => !ID.test(id) && rule);
}

/** The name of the one folder or zip that was dropped. */
function rootOf(files) {
  const roots = new Set(files.map(({ path }) => path.match(/^[^/]+(?=\/|\.zip$)/i)?.[0] ?? ""));
  return roots.size === 1 ? [...roots][0] : "";
}

function idFrom(text) {
  const letters = text.normalize("NFD").replace(/\p{M}/gu, "");
  return (letters.match(/[A-Za-z0-9][\w.]*/g)?.join("-") ?? "photos").slice(0, 100);
}

function freeId(wanted, takenIds) {
  let id = wanted;
  for (let number = 2; takenIds.includes(id); number++) id = `${wanted}-${number}`;
  return id;
}
