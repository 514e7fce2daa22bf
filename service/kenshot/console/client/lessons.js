// What the user has taught about one picture, or a crop of it.

import { UNKNOWN } from "../widgets/words.js";
import { Action } from "./actions.js";
import { labelledImages } from "./uploads.js";

/** A proxy's error has no code, and tells nothing of what the service has done. */
const isUnanswered = ({ code = "unreachable" }) => code === "unreachable";

export class Lesson {
  #episode;
  /** Each is {action, supportIds}, with all the supports that it has left taught. */
  #steps = [];
  /** The labels that each write on its way will leave. */
  #pending = [];
  /** The last write, as {call, action}, if no answer came: it may have been saved all the same. */
  #unanswered = null;
  /** Why the last lesson or undo did not work, or null. */
  failure = null;

  constructor(episode, picture, crop) {
    this.#episode = episode;
    Object.assign(this, { picture, crop });
  }

  /** Those that the user has given, even if they are still on their way. */
  get labels() {
    if (this.isPending) return this.#pending.at(-1);
    const supports = this.#supportIds.map((id) => this.#episode.supports.get(id));
    return supports.filter(Boolean).map(({ label }) => label);
  }

  get isTaught() {
    return this.labels.length > 0;
  }

  get isPending() {
    return this.#pending.length > 0;
  }

  get #supportIds() {
    return this.#steps.findLast(({ action }) => !this.#episode.isUndone(action))?.supportIds ?? [];
  }

  /** Where a picture can have several labels, it gains this one. Otherwise it moves to it. */
  async teach(label) {
    const { labels } = this;
    if (labels.includes(label)) return;
    const { path, saved } = this.#episode;
    const relabel = !saved.multi_label || [...labels, label].includes(UNKNOWN);
    const call = {
      title: "Correct a result",
      method: "POST",
      path: `${path}/supports`,
      query: { relabel, crop: this.crop },
      form: labelledImages([{ ...this.picture, label }]),
    };
    await this.#change(relabel ? [label] : [...labels, label], "Not saved.", () =>
      this.#send({ call, action: new Action() }),
    );
  }

  /** Back to before the first lesson. */
  undo() {
    return this.#change([], "Not undone.", async () => {
      for (; this.#steps.length; this.#steps.pop()) {
        await this.#steps.at(-1).action.undo(this.#episode.path, this.#episode.undone);
      }
    });
  }

  async #send({ call, action }) {
    const { supports } = await action.send(call).catch((error) => {
      if (isUnanswered(error)) this.#unanswered = { call, action };
      throw error;
    });
    const kept = call.query.relabel ? [] : this.#supportIds;
    this.#steps.push({ action, supportIds: [...new Set([...kept, supports[0].id])] });
    this.#episode.supports.set(supports[0].id, supports[0]);
  }

  #change(labels, verdict, write) {
    this.#pending.push(labels);
    this.failure = null;
    this.#episode.announce("queries");
    return this.#episode.change(async () => {
      const open = this.#unanswered;
      this.#unanswered = null;
      try {
        if (open) await this.#send(open);
        await write();
      } catch (error) {
        const advice = "No answer came. Click again to make sure.";
        this.failure = isUnanswered(error) ? advice : `${verdict} ${error.message}`;
      }
      this.#pending.shift();
    });
  }
}
