// The pictures that the user has asked about. They live in this page alone.

import { send } from "./http.js";
import { batches, fewAtOnce, images, rememberUpload, withoutBad } from "./uploads.js";

export class Queries {
  /**
   * The latest first. Each is {picture, result, isWaiting, failure}. A request that fails leaves
   * the last `result` in place, and says why in `failure`.
   */
  all = [];
  /** The paths of the files that were not pictures. */
  skipped = [];
  #episode;
  #call;
  #round = new AbortController();

  /** `query()` gives options under which the results serve for any threshold. */
  constructor(episode, { title, route, query }) {
    this.#episode = episode;
    this.#call = { method: "POST", path: `${episode.path}/${route}` };
    Object.assign(this, { title, query });
    episode.addEventListener("outdated", () => this.#startOver());
    episode.addEventListener("retry", () => this.#ask(this.failed));
  }

  get failed() {
    return this.all.filter(({ failure, isWaiting }) => failure && !isWaiting);
  }

  add({ pictures, skipped }) {
    const added = pictures.map((picture) => ({ picture, result: null }));
    this.all = added.concat(this.all);
    this.skipped = skipped;
    rememberUpload({ ...this.#call, title: this.title, usesThreshold: true }, pictures, images);
    return this.#ask(added);
  }

  clear() {
    [this.all, this.skipped] = [[], []];
    this.#startOver();
  }

  #startOver() {
    this.#round.abort();
    this.#round = new AbortController();
    this.#ask(this.all);
  }

  async #ask(queries) {
    const signal = AbortSignal.any([this.#episode.signal, this.#round.signal]);
    const byPicture = new Map(queries.map((query) => [query.picture, query]));
    for (const query of queries) query.isWaiting = true;
    this.#episode.announce("queries");
    await fewAtOnce(batches(byPicture.keys()), async (pictures) => {
      const outcomes = await this.#outcomes(pictures, signal);
      signal.throwIfAborted();
      for (const [n, picture] of pictures.entries()) {
        Object.assign(byPicture.get(picture), { isWaiting: false, failure: null }, outcomes[n]);
      }
      this.#episode.announce("queries");
    });
    const failure = queries.find((query) => query.failure)?.failure;
    if (failure) this.#episode.fail(new Error(failure));
  }

  async #outcomes(pictures, signal) {
    const post = (good) => send({ ...this.#call, query: this.query(), form: images(good) }, signal);
    try {
      const { answer, sent, faults } = await withoutBad(pictures, post);
      const resultOf = (picture) =>
        answer?.results[sent.indexOf(picture)] ?? {
          error: faults.find((fault) => fault.picture === picture),
        };
      return pictures.map((picture) => ({ result: resultOf(picture) }));
    } catch (error) {
      return pictures.map(() => ({ failure: error.message }));
    }
  }
}
