// One episode as the page knows it, and everything that changes it.
//
// It fires an event when a part has changed: "supports", "report", "threshold" or "queries".
// "outdated" means that the answers given so far no longer hold, "fault" that a request has failed
// in the background, and "retry" that the user wants such requests sent again.

import { UNKNOWN, alphabetically } from "../widgets/words.js";
import { listAll, send } from "./http.js";
import { labelledImages, rememberUpload, withoutBad } from "./uploads.js";

/** The scorer for things that should all look alike. */
export const INSPECT = "inspect";

export class Episode extends EventTarget {
  /** As `GET /v1/episodes/{id}` gives it. */
  saved;
  /** By id. */
  supports = new Map();
  /** Null until it arrives, or if `reportFault` says why there is none. */
  report = null;
  reportFault = null;
  isReportStale = true;
  /** Where the slider is, which may not be saved yet. */
  threshold;
  /** The service's choice of the threshold, until the slider moves or the episode changes. */
  tuning = null;
  #atThreshold = null;
  #images = new Map();
  #turn = Promise.resolve();
  #reporting = new AbortController();

  constructor(id, signal) {
    super();
    Object.assign(this, { id, signal, path: `episodes/${encodeURIComponent(id)}` });
  }

  /** `signal` ends its work when the user leaves. */
  static async open(id, signal) {
    const episode = new Episode(id, signal);
    Object.assign(episode, await abilities(signal));
    await episode.refresh();
    return episode;
  }

  get labels() {
    const pictured = [...this.supports.values()].map(({ label }) => label);
    const labels = new Set([...pictured, ...this.labelsWithoutSupports]);
    return [...labels].filter((label) => label !== UNKNOWN).sort(alphabetically);
  }

  /** Such as those that have only descriptions. */
  get labelsWithoutSupports() {
    return Object.keys(this.saved.labels).filter((label) => !this.saved.labels[label]);
  }

  /** The service's figures for exactly the slider's threshold, if it has given any. */
  get expectation() {
    const { tuning, report } = this;
    const known = [tuning?.expectation, this.#atThreshold, report?.expectation, report?.curve];
    return known.flat().find((each) => each?.threshold === this.threshold);
  }

  /** Calls `listener` now, and after each change of the parts. */
  watch(parts, listener) {
    for (const part of parts) this.addEventListener(part, listener);
    listener();
  }

  announce(part, detail) {
    this.dispatchEvent(new CustomEvent(part, { detail }));
  }

  /** Catches up with what anybody has changed. */
  refresh() {
    return this.#inTurn(async () => {
      const before = this.#state();
      await this.#load();
      if (this.#state() !== before) this.#outdate();
      else if (this.reportFault) this.#fetchReport();
    });
  }

  /** Runs `write` after all earlier ones, so that they reach the service in the user's order. */
  change(write) {
    const written = this.#inTurn(write);
    this.#inTurn(async () => {
      this.announce("supports");
      await this.#load().catch((error) => this.fail(error));
      this.#outdate();
    });
    return written;
  }

  fail(error) {
    if (!this.signal.aborted) this.announce("fault", error.message);
  }

  /** After a fault. */
  async retry() {
    await this.refresh().catch((error) => this.fail(error));
    this.announce("retry");
  }

  image(supportId) {
    // A support that is sent with an id can replace another.
    const key = `${supportId} ${this.supports.get(supportId)?.sha256}`;
    if (!this.#images.has(key)) {
      const image = send({ path: `${this.path}/supports/${supportId}/image` }, this.signal);
      this.#images.set(key, image);
      image.catch(() => this.#images.delete(key));
    }
    return this.#images.get(key);
  }

  moveThreshold(threshold, tuning = null) {
    Object.assign(this, { threshold, tuning });
    this.announce("threshold");
  }

  saveThreshold() {
    const json = { threshold: this.threshold };
    return this.#inTurn(async () => {
      this.saved = await send({ title: "Save η", method: "PATCH", path: this.path, json });
      this.announce("threshold");
      this.#fetchReport();
    });
  }

  /** Moves the slider to the service's choice. `validation` holds labelled pictures, or none. */
  tune(target, validation) {
    const call = { method: "POST", path: `${this.path}/tuning` };
    const title = "Find η for a target";
    const tuneOn = (pictures) => {
      const body = pictures.length
        ? { query: target, form: labelledImages(pictures) }
        : { title, json: target };
      return send({ ...call, ...body }, this.signal);
    };
    return this.#inTurn(async () => {
      const { answer, sent, faults } = await withoutBad(validation, tuneOn);
      if (!answer) throw new Error("None of the validation pictures could be read.");
      const isZipEnough = sent.every(({ label }) => label !== UNKNOWN);
      if (sent.length)
        rememberUpload(
          { ...call, title, query: target },
          sent,
          labelledImages,
          isZipEnough && target,
        );
      const tuning = { ...answer, target, faults, pictures: sent.length };
      this.moveThreshold(tuning.threshold ?? this.threshold, tuning);
    });
  }

  update(title, json) {
    return this.change(async () => {
      this.saved = await send({ title, method: "PATCH", path: this.path, json });
    });
  }

  /** From pairs of an id and its new label. Resolves to the pairs that undo it. */
  relabel(pairs) {
    return this.change(async () => {
      const before = new Map();
      for (const [id, label] of pairs.filter(([id]) => this.supports.has(id))) {
        const old = this.supports.get(id)?.label ?? label;
        before.set((await this.relabelNow(id, label)).id, old);
      }
      return [...before];
    });
  }

  remove(ids) {
    return this.change(async () => {
      for (const id of ids) await this.removeNow(id);
    });
  }

  /** Only within `change`. */
  async relabelNow(id, label) {
    const call = { title: "Relabel an example", method: "PATCH", json: { label } };
    // It may merge with the same picture under that label, and take its id.
    const support = await send({ ...call, path: `${this.path}/supports/${id}` });
    this.supports.delete(id);
    this.supports.set(support.id, support);
    return support;
  }

  /** Only within `change`. */
  async removeNow(id) {
    await send({
      title: "Remove an example",
      method: "DELETE",
      path: `${this.path}/supports/${id}`,
    });
    this.supports.delete(id);
  }

  renameLabel(label, renamed) {
    const call = { title: "Rename a label", method: "PATCH", json: { label: renamed } };
    return this.change(() => send({ ...call, path: `${this.path}/labels`, query: { label } }));
  }

  removeLabel(label) {
    const call = { title: "Remove a label", method: "DELETE" };
    return this.change(() => send({ ...call, path: `${this.path}/labels`, query: { label } }));
  }

  export() {
    const saveAs = `${this.id}.zip`;
    return send({ title: "Export the episode", path: `${this.path}/export`, saveAs });
  }

  delete() {
    return send({ method: "DELETE", path: this.path });
  }

  #inTurn(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  #state() {
    return JSON.stringify([this.saved, [...this.supports.values()]]);
  }

  async #load() {
    const [saved, supports] = await Promise.all([
      send({ path: this.path }, this.signal),
      listAll(`${this.path}/supports`, this.signal),
    ]);
    if (this.threshold === this.saved?.threshold) this.threshold = saved.threshold;
    this.saved = saved;
    this.supports = new Map(supports.map((support) => [support.id, support]));
    this.announce("supports");
  }

  #outdate() {
    this.moveThreshold(this.threshold);
    this.announce("outdated");
    this.#fetchReport();
  }

  async #fetchReport() {
    this.#reporting.abort();
    this.#reporting = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#reporting.signal]);
    const reportAt = (threshold) =>
      send({ path: `${this.path}/report`, query: { threshold } }, signal);
    this.isReportStale = true;
    this.announce("report");
    try {
      [this.report, this.reportFault, this.#atThreshold] = [await reportAt(), null, null];
      // A tuned threshold lies between the curve's steps.
      if (!this.expectation) this.#atThreshold = (await reportAt(this.threshold)).expectation;
    } catch (error) {
      if (signal.aborted) return;
      [this.report, this.reportFault, this.#atThreshold] = [null, error.message, null];
    }
    this.isReportStale = false;
    this.announce("report");
  }
}

/** What the key may do, and what the model can. */
export async function abilities(signal) {
  const paths = ["access", "models"];
  const [access, { scorers }] = await Promise.all(paths.map((path) => send({ path }, signal)));
  return { mayChange: !access.query_only, scorers: scorers.map(({ name }) => name) };
}

/** What the user has taught about one picture, or a crop of it, and the way back. */
export class Lesson {
  #episode;
  #supportId = null;
  /** The support's label before the first lesson, or null if the lesson made it. */
  #labelBefore = null;
  #pending = [];
  /** Why the last lesson or undo did not reach the service, or null. */
  failure = null;

  constructor(episode, picture, crop) {
    this.#episode = episode;
    Object.assign(this, { picture, crop });
  }

  /** The label that the user has given, even if it is still on its way. */
  get label() {
    if (this.isPending) return this.#pending.at(-1);
    return this.#episode.supports.get(this.#supportId)?.label ?? null;
  }

  get isPending() {
    return this.#pending.length > 0;
  }

  async teach(label) {
    if (label === this.label) return;
    const { path } = this.#episode;
    const call = { title: "Correct a result", method: "POST", path: `${path}/supports` };
    // Where a picture can have several labels, a lesson adds one.
    const query = { relabel: !this.#episode.saved.multi_label, crop: this.crop };
    const form = labelledImages([{ ...this.picture, label }]);
    await this.#change(label, async () => {
      const [support] = (await send({ ...call, query, form })).supports;
      if (support.created) this.#labelBefore = null;
      else if (support.id !== this.#supportId)
        this.#labelBefore = support.moved_from[0] ?? support.label;
      this.#supportId = support.id;
      this.#episode.supports.set(support.id, support);
    });
  }

  async undo() {
    if (this.label === null) return;
    await this.#change(null, async () => {
      const [episode, id] = [this.#episode, this.#supportId];
      if (!episode.supports.has(id)) return;
      if (this.#labelBefore === null) await episode.removeNow(id);
      else await episode.relabelNow(id, this.#labelBefore);
      this.#supportId = null;
    });
  }

  #change(label, write) {
    this.#pending.push(label);
    this.failure = null;
    this.#episode.announce("queries");
    return this.#episode.change(async () => {
      await write().catch((error) => (this.failure = error.message));
      this.#pending.shift();
    });
  }
}
