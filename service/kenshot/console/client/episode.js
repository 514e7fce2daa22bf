// One episode as the page knows it, and everything that changes it.
//
// It fires "supports", "report", "threshold" and "queries" when that part has changed.

import { supportsCall } from "./enrolment.js";
import { listAll, send } from "./http.js";
import { Queries } from "./queries.js";

export class Episode extends EventTarget {
  /** As `GET /v1/episodes/{id}` gives it. */
  saved;
  /** By id. */
  supports = new Map();
  /** Null until it arrives, or if `reportFault` says why there is none. */
  report = null;
  reportFault = null;
  /** Where the slider is, which may not be saved yet. */
  threshold;
  queries = new Queries(this);
  #images = new Map();
  #refreshing = new AbortController();

  constructor(id, signal) {
    super();
    Object.assign(this, { id, signal, path: `episodes/${encodeURIComponent(id)}` });
  }

  /** `signal` ends its work when the user leaves. */
  static async open(id, signal) {
    const episode = new Episode(id, signal);
    await episode.refresh();
    return episode;
  }

  get labels() {
    return Object.keys(this.saved.labels).filter((label) => label !== "unknown");
  }

  /** Calls `listener` now, and after each change of the parts. */
  watch(parts, listener) {
    for (const part of parts) this.addEventListener(part, listener);
    listener();
  }

  announce(part) {
    this.dispatchEvent(new Event(part));
  }

  async refresh() {
    this.#refreshing.abort();
    this.#refreshing = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#refreshing.signal]);
    this.saved = await send({ path: this.path }, signal);
    this.threshold ??= this.saved.threshold;
    const supports = await listAll(`${this.path}/supports`, signal);
    this.supports = new Map(supports.map((support) => [support.id, support]));
    this.announce("supports");
    this.#fetchReport(signal);
    this.queries.askAgain();
  }

  image(supportId) {
    if (!this.#images.has(supportId)) {
      const image = send({ path: `${this.path}/supports/${supportId}/image` }, this.signal);
      this.#images.set(supportId, image);
      image.catch(() => this.#images.delete(supportId));
    }
    return this.#images.get(supportId);
  }

  moveThreshold(threshold) {
    this.threshold = threshold;
    this.announce("threshold");
  }

  async saveThreshold() {
    const json = { threshold: this.threshold };
    this.saved = await send({ title: "Save η", method: "PATCH", path: this.path, json });
    this.announce("threshold");
    await this.#fetchReport(this.signal);
  }

  async suggestThreshold(json) {
    const path = `${this.path}/tuning`;
    const tuning = await send({ title: "Find η for a target", method: "POST", path, json });
    if (tuning.threshold !== null) this.moveThreshold(tuning.threshold);
    return tuning;
  }

  /** Makes a query a support, or moves it if it has become one before. */
  async teach(query, label) {
    if (this.supports.has(query.supportId)) return this.relabel([query.supportId], label);
    const call = supportsCall(this.id, [{ ...query.picture, label }], "Correct a result");
    const [support] = (await send(call)).supports;
    Object.assign(query, { supportId: support.id, canUndo: support.created });
    await this.refresh();
  }

  relabel(ids, label) {
    const call = { title: "Relabel an example", method: "PATCH", json: { label } };
    return this.#change(ids.map((id) => ({ ...call, path: `${this.path}/supports/${id}` })));
  }

  remove(ids) {
    const call = { title: "Remove an example", method: "DELETE" };
    return this.#change(ids.map((id) => ({ ...call, path: `${this.path}/supports/${id}` })));
  }

  renameLabel(label, renamed) {
    const call = { title: "Rename a label", method: "PATCH", json: { label: renamed } };
    return this.#change([{ ...call, path: `${this.path}/labels`, query: { label } }]);
  }

  removeLabel(label) {
    const call = { title: "Remove a label", method: "DELETE" };
    return this.#change([{ ...call, path: `${this.path}/labels`, query: { label } }]);
  }

  explain({ picture }, supportId) {
    const call = { title: "Ask why", method: "POST", path: `${this.path}/explanations` };
    const query = { threshold: this.threshold, ...(supportId && { support_id: supportId }) };
    return send({ ...call, query, form: [["images", picture]] });
  }

  export() {
    const saveAs = `${this.id}.zip`;
    return send({ title: "Export the episode", path: `${this.path}/export`, saveAs });
  }

  delete() {
    return send({ method: "DELETE", path: this.path });
  }

  async #change(calls) {
    try {
      for (const call of calls) await send(call);
    } finally {
      await this.refresh();
    }
  }

  async #fetchReport(signal) {
    try {
      [this.report, this.reportFault] = [await send({ path: `${this.path}/report` }, signal), null];
    } catch (error) {
      signal.throwIfAborted();
      [this.report, this.reportFault] = [null, error.message];
    }
    this.announce("report");
  }
}
