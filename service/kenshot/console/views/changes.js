// "Recent changes": what anybody has done to the episode in the last hour, each with Undo.

import { Action } from "../client/actions.js";
import { listAll } from "../client/http.js";
import { notesOn } from "../client/notes.js";
import { openDialog } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { count, inOurWords, labelTitle, someOf } from "../widgets/words.js";

const TITLES = {
  create: "Made the episode",
  replace: "Replaced the episode",
  update: "Changed the settings",
  tune: "Chose how strict to be",
  add_supports: "Taught",
  relabel_supports: "Relabelled",
  write_labels: "Described",
  rename_label: "Renamed or merged",
  remove_label: "Removed a label",
  add_samples: "Kept to sort",
  label_samples: "Sorted",
  add_validation: "Kept for validation",
  remove_pictures: "Removed",
  label_query: "Taught from the history",
  remove_query: "Discarded from the history",
};

export async function showChanges(episode) {
  let changes = [];
  const pager = new Pager(20, draw);
  const rowOf = kept(row);
  const list = h("ol", { class: "changes" });
  const body = h("div", { class: "stack" });

  async function load() {
    changes = await listAll(`${episode.path}/changes`, episode.signal);
    for (const { id, undone } of changes) episode.undone[undone ? "add" : "delete"](id);
    episode.announce("supports");
    draw();
  }

  function draw() {
    const { uploads = [] } = notesOn(episode.id);
    const uploadOf = new Map(uploads.flatMap((each) => each.changes.map((id) => [id, each])));
    // An undo shows as a mark on what it took back, and this browser's upload as one change.
    const made = changes.filter(({ undoes }) => !undoes);
    const [shown, more] = pager.part([...Map.groupBy(made, (x) => uploadOf.get(x.id) ?? x)]);
    show(
      list,
      shown.map(([{ stored }, parts]) => rowOf(parts[0].id)(parts, stored)),
    );
    const words = shown.length
      ? "Those of the last hour, the newest first. Each can be taken back."
      : "Nothing has changed in the last hour.";
    show(body, muted(words), list, more);
  }

  /** The latest of the undos and redos of a change, or else itself. */
  const lastStep = (change) => {
    const next = changes.find(({ undoes }) => undoes === change.id);
    return next ? lastStep(next) : change;
  };

  /** Gives a function that shows the parts of a change, the newest first. */
  function row() {
    let toToggle = [];
    const [text, fault] = [h("div"), h("p", { class: "bad", role: "alert" })];
    const toggle = button("", async () => {
      if (element.ariaBusy === "true") return;
      [element.ariaBusy, fault.textContent] = [true, ""];
      const steps = new Set(toToggle.map(lastStep));
      const ids = changes.filter((change) => steps.has(change)).map(({ id }) => id);
      await episode
        .undo(new Action(ids.reverse()))
        .finally(load)
        .catch(({ message }) => (fault.textContent = message));
      element.ariaBusy = false;
    });
    const element = h("li", {}, text, toggle, fault);
    return (parts, stored) => {
      const isUndone = parts.every(({ undone }) => undone);
      toToggle = parts.filter(({ undone }) => undone === isUndone);
      toggle.textContent = isUndone ? "Redo" : "Undo";
      const [title, detail] = describe(parts, stored);
      show(text, h(isUndone ? "s" : "span", {}, title), h("small", { class: "muted" }, detail));
      return element;
    };
  }

  await load();
  openDialog("Recent changes", body);
}

function describe(parts, stored) {
  const [{ action, made_at, summary }] = parts;
  const labels = [...new Set(parts.flatMap(({ labels }) => labels))].map(labelTitle);
  const named = someOf(labels);
  const time = new Date(made_at).toLocaleTimeString([], { timeStyle: "short" });
  const detail = parts.length > 1 ? `Sent ${count(stored, "picture")}.` : inOurWords(summary);
  return [`${TITLES[action] ?? "Changed"}${named && `: ${named}`}`, `${time} · ${detail}`];
}
