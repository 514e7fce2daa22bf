import { chooseFiles } from "../files/sources.js";
import { button, h } from "./dom.js";

/** Says what may be dropped, with buttons for those who cannot drop. */
export function dropzone(title, hint, take, ...moreButtons) {
  return h(
    "div",
    { class: "dropzone" },
    h("div", {}, h("strong", {}, title), h("p", { class: "muted" }, hint)),
    h(
      "div",
      { class: "row" },
      button("Choose files", () => chooseFiles(take), { class: "primary" }),
      button("Choose a folder", () => chooseFiles(take, { webkitdirectory: true })),
      moreButtons,
    ),
  );
}
