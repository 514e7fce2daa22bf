// What one action of the user has changed, in one request or many. The service can take it back.

import { exchange } from "./http.js";

// Not `randomUUID`, which a page on plain HTTP does not have.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Action {
  #key = newKey();

  /** `changes` are the service's ids, the latest last. */
  constructor(changes = []) {
    this.changes = changes;
  }

  /**
   * `part` tells its requests apart. One that is sent again gets its first answer, so a lost
   * answer loses no change.
   */
  async send(call, { part = "whole", signal } = {}) {
    const { answer, change } = await exchange(call, signal, `${this.#key}-${part}`);
    if (change) this.changes.push(change);
    return answer;
  }

  /** Takes back those that are not among `undone`, and adds them to that. */
  async undo(episodePath, undone) {
    for (const id of this.changes.filter((id) => !undone.has(id)).reverse()) {
      const call = { title: "Undo", method: "POST", path: `${episodePath}/changes/${id}/undo` };
      await exchange(call, undefined, newKey()).catch((error) => {
        if (error.code !== "already_undone") throw error;
      });
      undone.add(id);
    }
  }
}
