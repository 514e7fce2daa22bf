// What the user's files are. The service says so, from a zip of their names, by its own rules.
//
// A picture is a file with a `label`, which may be null, and with its `zip` if it lies in one.
// One of the `kind` "stray" lies beside the label folders.

import { send } from "../client/http.js";
import { ask, field, select } from "../widgets/dialogs.js";
import { h } from "../widgets/dom.js";
import { alphabetically, someOf } from "../widgets/words.js";
import { membersOf, zipOf } from "./zip.js";

const HEAD_BYTES = 512;
const NOTHING = new Blob();

export const LABEL_SOURCES = {
  folder: "The folder that holds the picture",
  top_folder: "The top folder",
  file: "The file’s name",
};

const CODE_PAGES = {
  cp850: "Western European",
  cp852: "Central European",
  cp866: "Russian and other Cyrillic",
  cp737: "Greek",
  cp857: "Turkish",
  cp862: "Hebrew",
  cp720: "Arabic",
  cp874: "Thai",
  cp932: "Japanese",
  gbk: "Simplified Chinese",
  cp950: "Traditional Chinese",
  cp949: "Korean",
  "utf-8": "Unicode (UTF-8)",
};

// By the code of a refusal: what to ask the user, so that the service need not guess.
const QUESTIONS = {
  ambiguous_labels: {
    option: "label_from",
    title: "Where are the labels?",
    text: "Folders of the same name lie in several others, so either name could be the label.",
    name: "Labels come from",
    choices: LABEL_SOURCES,
  },
  unknown_zip_encoding: {
    option: "zip_encoding",
    title: "Which language are the names in?",
    text: "The zip does not say how its names are written. Choose the language of the computer that made it.",
    name: "Language",
    choices: CODE_PAGES,
  },
};

/**
 * Resolves to {pictures, skipped, exports, options}. An export is {index, pictures, settings},
 * and each of its pictures has a `kind`.
 *
 * `options` are the listing route's. They come back with the user's answers to any question.
 */
export async function listFiles(files, options) {
  const isZip = ({ path }) => /^[^/]*\.zip$/i.test(path);
  const listing = { pictures: [], skipped: [], exports: [], options: { ...options } };
  const loose = files.filter((file) => !isZip(file));
  if (loose.length) add(listing, await identify(loose, listing.options));
  for (const zip of files.filter(isZip)) {
    const found = await identify(await membersOf(await zip.read(), zip.path), listing.options);
    const { label_from, zip_encoding } = listing.options;
    const source = { ...zip, options: { label_from, zip_encoding } };
    for (const member of found.files) member.zip = source;
    add(listing, found);
  }
  return listing;
}

/** For pictures that need no label. Gives {pictures, skipped}, and refuses a drop of none. */
export function picturesOf({ pictures, skipped, exports }) {
  const all = [...pictures, ...exports.flatMap((each) => each.pictures)];
  if (!all.length) throw noPictures(skipped);
  return { pictures: all, skipped };
}

export const severalExports = () =>
  new Error("Drop one export at a time: each is an episode, with settings of its own.");

export function noPictures(skipped) {
  const names = someOf(skipped);
  return new Error(`None of those files is a picture${names && `: ${names}`}.`);
}

function add(listing, { files, settings }) {
  const ofKind = (...kinds) => files.filter(({ kind }) => kinds.includes(kind));
  const [index] = ofKind("index");
  const loose = index ? ofKind("stray") : ofKind("picture", "stray");
  const byPath = (a, b) => alphabetically(a.path, b.path);
  const pictures = ofKind("picture", "sample", "validation");
  if (index) listing.exports.push({ index, pictures, settings });
  listing.pictures = listing.pictures.concat(loose.sort(byPath));
  listing.skipped = listing.skipped.concat(ofKind("skipped").map(({ path }) => path));
}

/** Resolves to the files, each with its `path`, `kind` and `label`, and an export's `settings`. */
async function identify(files, options) {
  const outline = files.map((file) => ({ ...file, read: () => NOTHING }));
  let answer = await list(outline, { ...options, labelled: false });
  if (answer.files.filter(({ kind }) => kind === "index").length > 1) throw severalExports();
  // Reading is slow, so only what is not named as a picture is read.
  for (const [n, { kind }] of answer.files.entries()) {
    if (kind === "skipped") outline[n].read = () => files[n].head(HEAD_BYTES);
    if (kind === "index") outline[n] = files[n];
  }
  const needsMore = answer.files.some(({ kind }) => ["skipped", "index"].includes(kind));
  if (needsMore || options.labelled) answer = await list(outline, options);
  return {
    files: files.map((file, n) => ({ ...file, ...answer.files[n] })),
    settings: answer.export,
  };
}

async function list(files, options) {
  try {
    const call = { method: "POST", path: "previews/labels", query: options };
    return await send({ ...call, blob: await zipOf(files) });
  } catch (error) {
    const question = QUESTIONS[error.code];
    if (!question) throw error;
    options[question.option] = await answerTo(question);
    return list(files, options);
  }
}

async function answerTo({ title, text, name, choices }) {
  const choice = select(choices, { autofocus: true });
  if (await ask(title, [h("p", {}, text), field(name, choice)], "Continue")) return choice.value;
  throw new DOMException("The user backed out.", "AbortError");
}
