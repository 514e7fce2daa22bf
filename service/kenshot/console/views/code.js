// Shows what the user has just done as curl, Python or TypeScript.

import { apiKey, recentCalls } from "../client/http.js";
import { LANGUAGES } from "../client/snippets.js";
import { actions, field, notify, openDialog, select } from "../widgets/dialogs.js";
import { button, h, muted, show } from "../widgets/dom.js";
import { download } from "../widgets/images.js";
import { baseName } from "../widgets/words.js";

export function showCode(episode) {
  const { id, path } = episode;
  const isOurs = (call) => `${call.path}/`.startsWith(`${path}/`) || call.episodeId === id;
  const form = [["images", { path: "photo.jpg", isStandIn: true }]];
  const calls = [
    ...recentCalls.filter(isOurs),
    { title: "Tag any photo", method: "POST", path: `${path}/queries`, form, usesThreshold: true },
    { title: "Get the report", path: `${path}/report` },
  ].map((call) => asItIsNow(call, episode));
  const step = select(
    calls.map(({ title }) => title),
    { onchange: draw },
  );
  const language = select(Object.keys(LANGUAGES), { onchange: draw });
  const code = h("pre", { tabindex: 0, role: "region", "aria-label": "Code" });
  const hints = h("div", { class: "stack" });

  function draw() {
    const call = calls[step.value];
    code.textContent = Object.values(LANGUAGES)[language.value](call, apiKey() !== null);
    show(hints, whereToRun(call));
  }

  function copy() {
    // Not `navigator.clipboard`, which a page on plain HTTP does not have.
    getSelection().selectAllChildren(code);
    notify(document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy.");
  }

  draw();
  const choices = h("div", { class: "row" }, field("Step", step), field("Language", language));
  const buttons = actions(button("Copy", copy, { class: "primary" }));
  openDialog("The same, as code", [choices, code, hints, buttons], "wide");
}

const isFile = (value) => typeof value !== "string";

/** With the slider's threshold only while that is not saved, and with names that can be opened. */
function asItIsNow(call, { threshold, saved }) {
  const unsaved = threshold === saved.threshold ? null : threshold;
  const query = call.usesThreshold ? { ...call.query, threshold: unsaved } : call.query;
  const named = (value) =>
    isFile(value) && !value.isOnDisk ? { ...value, path: baseName(value.path) } : value;
  return { ...call, query, form: call.form?.map(([name, value]) => [name, named(value)]) };
}

function whereToRun({ form = [], unnamed }) {
  const files = form.map(([, value]) => value).filter(isFile);
  const few = unnamed > 0 && ` It names the first few, and leaves out ${unnamed} more.`;
  if (!files.length) return [];
  if (files[0].isStandIn) return muted("Put the name of your own file in place of photo.jpg.");
  const unsaved = files.filter(({ isOnDisk }) => !isOnDisk);
  if (!unsaved.length) {
    return muted(`Run it in the folder that holds “${files[0].path.split("/")[0]}”.`, few);
  }
  const save = (file) =>
    button(`Save ${file.path}`, async () => download(await file.read(), file.path));
  return [
    muted(
      "It needs pictures that are not files of their own yet. Save them, and run it in their folder.",
      few,
    ),
    h("div", { class: "row" }, unsaved.map(save)),
  ];
}
