// One episode as the page knows it, and everything that changes it.
//
// It fires an event when a part has changed: "supports", "report", "threshold" or "queries".
// "changing" means that a write begins, "changed" that anybody's has ended, "outdated" that the
// answers given so far no longer hold, "fault" that a request has failed in the background, and
// "retry" that the user wants such requests sent again.

import { UNKNOWN, alphabetically } from "../widgets/words.js";
import { Action } from "./actions.js";
import { listAll, send } from "./http.js";
import { forgetNotes } from "./notes.js";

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
  /** The ids of the changes that this page has taken back. */
  undone = new Set();
  #atThreshold = null;
  #images = new Map();
  #turn = Promise.resolve();
  #reporting = new AbortController();

  constructor(id, signal) {
    super();
    Object.assign(this, { id, signal, path: `episodes/${encodeURIComponent(id)}` });
  }

  /** `signal` ends its work when the user leaves. `able` is from `abilities`. */
  static async open(id, signal, able) {
    const episode = Object.assign(new Episode(id, signal), able);
    await episode.refresh();
    return episode;
  }

  get labels() {
    const labels = Object.keys(this.saved.labels);
    return labels.filter((label) => label !== UNKNOWN).sort(alphabetically);
  }

  /** Until it has, its crop can change. */
  get hasPictures() {
    return this.supports.size + this.saved.samples + this.saved.validation > 0;
  }

  get isEmpty() {
    return !this.hasPictures && !Object.keys(this.saved.labels).length;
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

  /**
   * Has a tab `load(signal)` its own list when it is shown, and after each change while it is.
   * Gives a function that loads it now.
   */
  keepFresh(tab, load) {
    let loading = new AbortController();
    const reload = () => {
      if (!tab.isConnected) return;
      loading.abort();
      loading = new AbortController();
      const signal = AbortSignal.any([this.signal, loading.signal]);
      load(signal).catch((error) => signal.aborted || this.fail(error));
    };
    tab.addEventListener("shown", reload);
    for (const part of ["changed", "retry"]) this.addEventListener(part, reload);
    return reload;
  }

  announce(part, detail) {
    this.dispatchEvent(new CustomEvent(part, { detail }));
  }

  /** Catches up with what anybody has changed. */
  refresh() {
    return this.#inTurn(async () => {
      if (await this.#load()) this.#afterChange();
      else if (this.reportFault) this.#fetchReport();
    });
  }

  /**
   * Runs `write(action)` after all earlier ones, so that they reach the service in the user's
   * order. Resolves to the action.
   */
  async change(write, { action = new Action(), keepsAnswers = false } = {}) {
    const written = this.#inTurn(() => {
      this.announce("changing");
      return write(action);
    });
    const loaded = this.#inTurn(async () => {
      this.announce("supports");
      await this.#load().catch((error) => this.fail(error));
      this.#afterChange(keepsAnswers);
    });
    await Promise.all([written, loaded]);
    return action;
  }

  /** A change of one request, to a `route` below the episode's own. */
  write({ route, ...call }, options) {
    const path = route ? `${this.path}/${route}` : this.path;
    return this.change((action) => action.send({ ...call, path }), options);
  }

  undo(action) {
    return this.change(() => action.undo(this.path, this.undone));
  }

  isUndone({ changes }) {
    return changes.length > 0 && changes.every((id) => this.undone.has(id));
  }

  fail(error) {
    if (!this.signal.aborted) this.announce("fault", error.message);
  }

  /** After a fault. */
  async retry() {
    await this.refresh().catch((error) => this.fail(error));
    this.announce("retry");
  }

  /** Of a picture as the list at `route` has it. */
  image(route, { id, sha256 }) {
    // A picture that is sent with an id can replace another.
    const key = `${route} ${id} ${sha256}`;
    if (!this.#images.has(key)) {
      const image = send({ path: `${this.path}/${route}/${id}/image` }, this.signal);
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
    const call = { title: "Save η", method: "PATCH", json: { threshold: this.threshold } };
    return this.write(call, { keepsAnswers: true });
  }

  /** Moves the slider to the service's choice. */
  tune(target) {
    const call = { title: "Find η for a target", method: "POST", path: `${this.path}/tuning` };
    return this.#inTurn(async () => {
      const tuning = await send({ ...call, json: target }, this.signal);
      this.moveThreshold(tuning.threshold ?? this.threshold, { ...tuning, target });
    });
  }

  update(title, json) {
    return this.write({ title, method: "PATCH", json });
  }

  /** `route` is "supports" or "samples". */
  relabel(route, ids, label) {
    return this.write({ title: "Label pictures", method: "PATCH", route, json: { ids, label } });
  }

  /** `route` may also be "validation". */
  remove(route, ids) {
    const json = { [route]: ids };
    return this.write({ title: "Remove pictures", method: "POST", route: "removals", json });
  }

  writeLabels(labels) {
    const call = { title: "Describe labels", method: "POST", json: { labels } };
    return this.write({ ...call, route: "labels" });
  }

  renameLabel(label, renamed) {
    const call = { title: "Rename a label", method: "PATCH", json: { label: renamed } };
    return this.write({ ...call, route: "labels", query: { label } });
  }

  removeLabel(label) {
    const call = { title: "Remove a label", method: "DELETE" };
    return this.write({ ...call, route: "labels", query: { label } });
  }

  export() {
    const saveAs = `${this.id}.zip`;
    return send({ title: "Export the episode", path: `${this.path}/export`, saveAs });
  }

  async delete() {
    await send({ method: "DELETE", path: this.path });
    forgetNotes(this.id);
  }

  #inTurn(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Resolves to whether there was anything new. */
  async #load() {
    const saved = await send({ path: this.path }, this.signal);
    if (saved.version === this.saved?.version) return false;
    const supports = await listAll(`${this.path}/supports`, this.signal);
    if (this.threshold === this.saved?.threshold) this.threshold = saved.threshold;
    this.saved = saved;
    this.supports = new Map(supports.map((support) => [support.id, support]));
    this.announce("supports");
    return true;
  }

  #afterChange(keepsAnswers = false) {
    this.moveThreshold(this.threshold, keepsAnswers ? this.tuning : null);
    if (!keepsAnswers) this.announce("outdated");
    this.announce("changed");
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
  const names = scorers.map(({ name }) => name);
  return { mayChange: !access.query_only, namespace: access.namespace, scorers: names };
}
