// Many pictures travel in small requests, which gives progress and passes a proxy's limits.

import { zipOf } from "../files/zip.js";
import { Action } from "./actions.js";
import { remember } from "./http.js";
import { note, notesOn } from "./notes.js";

const MAX_BYTES = 8 << 20;
const MAX_FILES = 8;
const AT_ONCE = 2;
const SHOWN_AS_CODE = 3;
const UPLOADS_NOTED = 10;

export const images = (files) => files.map((file) => ["images", file]);

export const labelledImages = (pictures) =>
  pictures.flatMap((picture) => [["labels", picture.label], ...images([picture])]);

/** Calls `work` on each item, a few at once, and starts no more after a failure. */
export async function fewAtOnce(items, work) {
  const remaining = (function* () {
    yield* items;
  })();
  const takeTurns = async () => {
    for (const item of remaining) await work(item);
  };
  const outcomes = await Promise.allSettled(Array.from({ length: AT_ONCE }, takeTurns));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
}

/** No batch holds a path twice, because a refusal names a bad picture by that. */
export function* batches(files) {
  let batch = [];
  let bytes = 0;
  for (const file of files) {
    const isFull = batch.length === MAX_FILES || (batch.length && bytes + file.size > MAX_BYTES);
    if (isFull || batch.some(({ path }) => path === file.path)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length) yield batch;
}

/**
 * Calls `sendAll` again without the pictures for which it is refused, unless none is left.
 * Resolves to {answer, sent, faults}, where a fault is {picture, detail}.
 */
export async function withoutBad(pictures, sendAll) {
  try {
    return { answer: await sendAll(pictures), sent: pictures, faults: [] };
  } catch (error) {
    const details = new Map(error.files?.map(({ file, detail }) => [file, detail]));
    const { good = [], bad } = Object.groupBy(pictures, (p) =>
      details.has(p.path) ? "bad" : "good",
    );
    if (!bad) throw error;
    const rest = good.length ? await withoutBad(good, sendAll) : { sent: [], faults: [] };
    const faults = bad.map((picture) => ({ picture, detail: details.get(picture.path) }));
    return { ...rest, faults: [...faults, ...rest.faults] };
  }
}

/** Stores pictures in an episode, and goes on past bad ones. After a failure it can run again. */
export class Upload {
  action = new Action();
  /** How many pictures there are to send, and how many the service has taken so far. */
  total = 0;
  stored = 0;
  /** Those that it has refused, as {file, detail}. */
  faults = [];
  /** What it has answered to each request. */
  answers = [];
  /** Lists of requests. Each list waits for the one before. */
  #rounds = [];

  /** `tab` names the one on which the user can finish it. */
  constructor(episodeId, tab) {
    Object.assign(this, { episodeId, tab });
  }

  /** `formOf` makes the form of some pictures. */
  addPictures(call, pictures, formOf) {
    this.#addRound([...batches(pictures)], (good) => ({ ...call, form: formOf(good) }));
  }

  /** They go in one zip with the export's index, which says what each of them is. */
  addExport(call, index, pictures) {
    const zipFor = (good) => ({ path: "export.zip", read: () => zipOf([index, ...good]) });
    this.#addRound([pictures], (good) => ({ ...call, form: images([zipFor(good)]) }));
  }

  /** Its notes outlast a reload: they tell that it is unfinished, and which changes are its own. */
  async run(signal, onProgress) {
    const tell = () => {
      const [{ tab, total, stored }, { changes }] = [this, this.action];
      const done = stored + this.faults.length;
      const others = notesOn(this.episodeId).uploads?.filter((x) => x.changes[0] !== changes[0]);
      const uploads = [...(others ?? []), { changes, stored }].filter((x) => x.changes.length);
      note(this.episodeId, {
        unfinished: { tab, done, total },
        uploads: uploads.slice(-UPLOADS_NOTED),
      });
      onProgress(done, total);
    };
    const askFirst = (leaving) => leaving.preventDefault();
    addEventListener("beforeunload", askFirst);
    try {
      tell();
      for (const round of this.#rounds) {
        await fewAtOnce([...round], async (request) => {
          await this.#send(request, signal);
          round.delete(request);
          tell();
        });
      }
      note(this.episodeId, { unfinished: undefined });
    } finally {
      removeEventListener("beforeunload", askFirst);
    }
  }

  #addRound(groups, callFor) {
    const name = (n) => `${this.#rounds.length}-${n}`;
    this.#rounds.push(new Set(groups.map((pictures, n) => ({ pictures, callFor, name: name(n) }))));
    this.total += groups.flat().length;
  }

  async #send({ pictures, callFor, name }, signal) {
    const post = (good) =>
      this.action.send(callFor(good), { part: `${name}-${good.length}`, signal });
    const { answer, sent, faults } = await withoutBad(pictures, post);
    const whereIs = ({ zip, path }) => (zip ? `${zip.path}/${path}` : path);
    if (answer) this.answers.push(answer);
    this.stored += sent.length;
    this.faults = this.faults.concat(
      faults.map(({ picture, detail }) => ({ file: whereIs(picture), detail })),
    );
  }
}

/**
 * Remembers calls that send the pictures as they lie on disk: one for their zips, with
 * `zipOptions` unless those are false, and one for the first few of the others.
 */
export function rememberUpload(call, pictures, formOf, zipOptions = {}) {
  const isZipped = ({ zip }) => zip && zipOptions;
  const zips = [...new Set(pictures.filter(isZipped).map(({ zip }) => zip))];
  const loose = pictures.filter((picture) => !isZipped(picture));
  if (loose.length) {
    const form = formOf(loose.slice(0, SHOWN_AS_CODE));
    remember({ ...call, form, unnamed: Math.max(loose.length - SHOWN_AS_CODE, 0) });
  }
  if (zips.length) {
    const title = loose.length ? `${call.title} from zips` : call.title;
    const query = { ...zips.at(-1).options, ...zipOptions };
    remember({ ...call, title, query, form: images(zips) });
  }
}
