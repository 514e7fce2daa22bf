// Shows what the user has just done as curl, Python or TypeScript.

import { recentCalls } from "../client/http.js";
import { apiKey } from "../client/key.js";
import { LANGUAGES } from "../client/snippets.js";
import { actions, openDialog } from "../widgets/dialog.js";
import { button, h } from "../widgets/dom.js";
import { notify } from "../widgets/notices.js";

export function showCode({ id, path }) {
  const isOurs = (call) => `${call.path}/`.startsWith(`${path}/`) || call.title.endsWith(`“${id}”`);
  const form = [["images", { path: "photo.jpg" }]];
  const calls = [
    ...recentCalls.filter(isOurs),
    { title: "Tag any photo", method: "POST", path: `${path}/queries`, form },
    { title: "Get the report", path: `${path}/report` },
  ];
  const select = (name, options) => {
    const box = h(
      "select",
      { onchange: draw },
      options.map((text) => h("option", {}, text)),
    );
    return [box, h("label", { class: "field" }, name, box)];
  };
  const [step, stepField] = select(
    "Step",
    calls.map(({ title }) => title),
  );
  const [language, languageField] = select("Language", Object.keys(LANGUAGES));
  const code = h("pre", { tabindex: 0, role: "region", "aria-label": "Code" });

  function draw() {
    code.textContent = LANGUAGES[language.value](calls[step.selectedIndex], apiKey() !== null);
  }

  function copy() {
    // Not `navigator.clipboard`, which a page on plain HTTP does not have.
    getSelection().selectAllChildren(code);
    notify(document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy.");
  }

  draw();
  const hint =
    "Run it in the folder that your files came from. Of many files, it names the first few.";
  const content = [
    h("div", { class: "row" }, stepField, languageField),
    code,
    h("p", { class: "muted" }, hint),
    actions(button("Copy", copy, { class: "primary" })),
  ];
  openDialog("The same, as code", content, "wide");
}
