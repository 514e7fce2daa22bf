// The pictures being tagged. They live in this page alone: the service stores no query.

import { inBatches } from "./batches.js";
import { remember, send } from "./http.js";

const SHOWN_AS_CODE = 3;

export class Queries {
  /** The latest first. Each is {picture, result}, and once taught has `supportId` and `canUndo`. */
  all = [];
  /** Those that have been sent, or are about to be. */
  waiting = new Set();
  #episode;
  #round = new AbortController();

  constructor(episode) {
    this.#episode = episode;
  }

  async add(pictures) {
    const added = pictures.map((picture) => ({ picture, result: null }));
    this.all = [...added, ...this.all];
    const call = this.#call(added.slice(0, SHOWN_AS_CODE));
    remember({ ...call, title: "Tag pictures", query: { threshold: this.#episode.threshold } });
    await this.#ask(added);
  }

  /** After the supports have changed. The old answers stay on show until the new ones come. */
  askAgain() {
    this.#round.abort();
    this.#round = new AbortController();
    return this.#ask(this.all);
  }

  clear() {
    this.all = [];
    return this.askAgain();
  }

  /** The label that the user has given it, if any. */
  taught(query) {
    return this.#episode.supports.get(query.supportId)?.label;
  }

  /** As the service would answer at the slider's threshold, or null for a bad picture. */
  labelOf(query) {
    const { error, candidates, unknown_score } = query.result;
    if (error) return null;
    const isAccepted = candidates.length && unknown_score <= this.#episode.threshold;
    return this.taught(query) ?? (isAccepted ? candidates[0].label : "unknown");
  }

  #call(queries) {
    const form = queries.map(({ picture }) => ["images", picture]);
    return { method: "POST", path: `${this.#episode.path}/queries`, form };
  }

  async #ask(queries) {
    const signal = AbortSignal.any([this.#episode.signal, this.#round.signal]);
    this.waiting = new Set(queries === this.all ? queries : [...this.waiting, ...queries]);
    this.#episode.announce("queries");
    const answer = async (batch) => {
      const results = await this.#results(batch, signal);
      signal.throwIfAborted();
      for (const [position, query] of batch.entries()) {
        query.result = results[position];
        this.waiting.delete(query);
      }
      this.#episode.announce("queries");
    };
    await inBatches(queries, answer, ({ picture }) => picture.size);
  }

  async #results(batch, signal) {
    try {
      // A result has a `reason` only if it is rejected, and the slider may yet reject any.
      return (await send({ ...this.#call(batch), query: { threshold: 0 } }, signal)).results;
    } catch (error) {
      return batch.map(() => ({ error: { detail: error.message }, candidates: [] }));
    }
  }
}
