// The user's way through the samples or the history, one picture at a time.

import { imageOf } from "../widgets/images.js";
import { send } from "./http.js";
import { note, notesOn } from "./notes.js";
import { labelledImages } from "./uploads.js";

const MAX_PAGE = 1000;
const WHOLE_PICTURE = "0,0,1,1";

const isGone = ({ code }) => code === "query_not_found";

export class Review {
  /** {route, entry, blob, image}, or null at the list's end and until the next has come. */
  current = null;
  isAtEnd = false;
  #steps = [];

  constructor(episode) {
    this.episode = episode;
  }

  /** What can be undone, the latest last. Each is {shown, label, action}, or a skip's {shown}. */
  get done() {
    return this.#steps.filter(({ action }) => !(action && this.episode.isUndone(action)));
  }

  /** The ids of a list's pictures. */
  skipped(route) {
    return notesOn(this.episode.id).skipped?.[route] ?? [];
  }

  setSkipped(route, ids) {
    const { id } = this.episode;
    note(id, { skipped: { ...notesOn(id).skipped, [route]: ids.slice(1 - MAX_PAGE) } });
  }

  /** The list is read anew each time, because a label changes what is useful next. */
  async advance({ route, order }) {
    const { path, signal } = this.episode;
    [this.current, this.isAtEnd] = [null, false];
    const skipped = this.skipped(route);
    const query = { order, limit: skipped.length + 1 };
    const { items } = await send({ path: `${path}/${route}`, query }, signal);
    const entry = items.find(({ id }) => !skipped.includes(id));
    if (!entry) {
      // Those that have left the list are forgotten.
      this.setSkipped(
        route,
        items.map(({ id }) => id),
      );
      this.isAtEnd = true;
      return;
    }
    try {
      const blob = await send({ path: `${path}/${route}/${entry.id}/image` }, signal);
      this.current = { route, entry, blob, image: await imageOf(blob) };
    } catch (error) {
      if (!isGone(error)) throw error;
      await this.advance({ route, order });
    }
  }

  async hasMore(route) {
    const { path, signal } = this.episode;
    const skipped = this.skipped(route);
    const query = { limit: skipped.length + 1 };
    const { items } = await send({ path: `${path}/${route}`, query }, signal);
    return items.some(({ id }) => !skipped.includes(id));
  }

  skip() {
    const { route, entry } = this.current;
    this.setSkipped(route, [...this.skipped(route), entry.id]);
    this.#steps.push({ shown: this.current });
  }

  /** Makes the picture a support, or discards it if `label` is null. */
  async settle(label) {
    const { episode, current: shown } = this;
    const path = `${episode.path}/${shown.route}/${shown.entry.id}`;
    const call = { title: "Label a stored picture", method: "PATCH", json: { label } };
    const action = await episode.change((action) =>
      action.send({ ...(label ? call : { method: "DELETE" }), path }).catch((error) => {
        if (!isGone(error)) throw error;
        return label && action.send(this.#enrolment(shown, label), { part: "copy" });
      }),
    );
    this.#steps.push({ shown, label, action });
    this.current = null;
  }

  async undo() {
    const step = this.done.at(-1);
    const { route, entry } = step.shown;
    if (step.action) await this.episode.undo(step.action);
    this.setSkipped(
      route,
      this.skipped(route).filter((id) => id !== entry.id),
    );
    this.#steps.splice(this.#steps.indexOf(step), 1);
    [this.current, this.isAtEnd] = [step.shown, false];
  }

  /** Of the page's own copy, once newer queries have pushed the picture out of the history. */
  #enrolment({ entry, blob }, label) {
    const picture = { path: entry.file ?? entry.id, read: () => blob, label };
    // A copy that has been cropped must not be cropped again.
    const query = { crop: entry.crop && WHOLE_PICTURE };
    const path = `${this.episode.path}/supports`;
    return { method: "POST", path, query, form: labelledImages([picture]) };
  }
}
