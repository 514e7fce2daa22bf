// The user's way through the samples or the history, one picture at a time.

import { imageOf } from "../widgets/images.js";
import { send } from "./http.js";
import { images } from "./uploads.js";

const MAX_PAGE = 1000;
const WHOLE_PICTURE = "0,0,1,1";

export class Review {
  /** {route, entry, blob, image}, or null at the list's end and until the next has come. */
  current = null;
  isAtEnd = false;
  skipped = new Set();
  /** What can be undone, the latest last. */
  done = [];

  constructor(episode) {
    this.episode = episode;
  }

  /** The list is read anew each time, because a label changes what is useful next. */
  async advance({ route, order }) {
    const { path, signal } = this.episode;
    [this.current, this.isAtEnd] = [null, false];
    const query = { order, limit: Math.min(this.skipped.size + 1, MAX_PAGE) };
    const { items } = await send({ path: `${path}/${route}`, query }, signal);
    const entry = items.find(({ id }) => !this.skipped.has(id));
    this.current = entry ? await this.#withPicture(route, entry) : null;
    this.isAtEnd = !entry;
  }

  async #withPicture(route, entry) {
    const { path, signal } = this.episode;
    const blob = await send({ path: `${path}/${route}/${entry.id}/image` }, signal);
    return { route, entry, blob, image: await imageOf(blob) };
  }

  /** Makes the picture a support, or discards it if `label` is null. */
  settle(label) {
    const { episode, current } = this;
    const path = `${episode.path}/${current.route}/${current.entry.id}`;
    return episode.change(async () => {
      const call = { title: "Label a stored picture", method: "PATCH", json: { label } };
      const support = await send({ ...(label ? call : { method: "DELETE" }), path });
      const before = episode.supports.get(support.id);
      this.done.push({ ...current, support: label && support, before });
      this.current = null;
      if (label) episode.supports.set(support.id, support);
    });
  }

  /** Nothing can be put back into the history, so its picture comes back as a sample. */
  undo() {
    const { episode } = this;
    const { support, before, route, entry, blob } = this.done.at(-1);
    return episode.change(async () => {
      if (before) await episode.relabelNow(support.id, before.label);
      else {
        if (episode.supports.has(support?.id)) await episode.removeNow(support.id);
        const form = images([{ path: entry.file ?? entry.id, read: () => blob }]);
        const call = { method: "POST", path: `${episode.path}/samples` };
        // A query from before the episode had a crop is the only copy that has yet to take it.
        const query = route === "history" && !entry.crop ? {} : { crop: WHOLE_PICTURE };
        const { samples } = await send({ ...call, query, form });
        this.current = await this.#withPicture("samples", { ...entry, id: samples[0].id });
      }
      this.done.pop();
    });
  }
}
