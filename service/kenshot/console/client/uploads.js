// Many pictures travel in small requests, which gives progress and passes a proxy's limits.

import { zipOf } from "../files/zip.js";
import { remember, send } from "./http.js";

const MAX_BYTES = 8 << 20;
const MAX_FILES = 8;
const AT_ONCE = 2;
const SHOWN_AS_CODE = 3;

export const images = (files) => files.map((file) => ["images", file]);

export const labelledImages = (pictures) =>
  pictures.flatMap((picture) => [["labels", picture.label], ...images([picture])]);

/** Calls `work` on each batch, a few at once, and starts no more after a failure. */
export async function inBatches(files, work) {
  const remaining = batches(files);
  const takeTurns = async () => {
    for (const batch of remaining) await work(batch);
  };
  const outcomes = await Promise.allSettled(Array.from({ length: AT_ONCE }, takeTurns));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
}

/**
 * Calls `sendAll` again without the pictures for which it is refused, unless none is left.
 * Resolves to {answer, sent, faults}, where a fault is {file, detail}.
 */
export async function withoutBad(pictures, sendAll) {
  try {
    return { answer: await sendAll(pictures), sent: pictures, faults: [] };
  } catch (error) {
    const bad = new Set(error.files?.map(({ file }) => file));
    const good = pictures.filter(({ path }) => !bad.has(path));
    if (good.length === pictures.length) throw error;
    const rest = good.length ? await withoutBad(good, sendAll) : { sent: [], faults: [] };
    return { ...rest, faults: [...error.files, ...rest.faults] };
  }
}

/** Posts the pictures of a listing to `path`, and goes on past bad ones. */
export class Upload {
  /** How many pictures there are to send, and how many the service has taken so far. */
  total = 0;
  stored = 0;
  /** Those that it has refused, as {file, detail}. */
  faults = [];
  /** What it has answered to each request. */
  answers = [];

  constructor(path, signal, onProgress = () => {}) {
    Object.assign(this, { path, signal, onProgress });
  }

  /** `formOf` makes the form of some pictures. */
  sendPictures(pictures, formOf) {
    return inBatches(pictures, (batch) => this.#send(batch, formOf));
  }

  /** As one zip, which is made anew if it was unpacked or has a bad picture. */
  async sendExport({ index, pictures }, label) {
    const repacked = (good) => ({ path: "export.zip", read: () => zipOf([index, ...good]) });
    const zipFor = (good) => (good === pictures && index.zip) || repacked(good);
    const fields = label ? [["label", label]] : [];
    await this.#send(pictures, (good) => [...fields, ...images([zipFor(good)])]);
  }

  async #send(pictures, formOf) {
    const post = (good) =>
      send({ method: "POST", path: this.path, form: formOf(good) }, this.signal);
    const { answer, sent, faults } = await withoutBad(pictures, post);
    if (answer) this.answers.push(answer);
    this.stored += sent.length;
    this.faults = this.faults.concat(faults);
    this.onProgress(this.stored + this.faults.length, this.total);
  }
}

/**
 * Remembers a call that sends the pictures as they lie on disk: their zip, with `zipOptions`
 * unless those are false, or else the first few.
 */
export function rememberUpload(call, pictures, formOf, zipOptions = {}) {
  const { zip } = pictures[0];
  if (zip && zipOptions)
    remember({ ...call, query: { ...zip.options, ...zipOptions }, form: images([zip]) });
  else remember({ ...call, form: formOf(pictures.slice(0, SHOWN_AS_CODE)) });
}

function* batches(files) {
  let batch = [];
  let bytes = 0;
  for (const file of files) {
    if (batch.length === MAX_FILES || (batch.length && bytes + file.size > MAX_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length) yield batch;
}
