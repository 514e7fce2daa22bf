// The first page: start an episode, or open one.

import { listAll, send } from "../client/http.js";
import { acceptDrops } from "../files/sources.js";
import { button, h, show } from "../widgets/dom.js";
import { dropzone } from "../widgets/dropzone.js";
import { imageOf, thumbnail } from "../widgets/image.js";
import { Paging } from "../widgets/paging.js";
import { count } from "../widgets/words.js";
import { enrol } from "./enrol.js";

const STEPS = [
  ["Show it examples", "About five pictures of each thing, in a folder named for it."],
  ["Drop in new pictures", "Each gets one of your labels, or “unknown” if it fits none."],
  ["Correct what is wrong", "A correction becomes an example, and counts at once."],
];
const COVERS = 4;

export async function homePage() {
  const episodes = await listAll("episodes");
  const take = (entries) => enrol(entries, { takenIds: episodes.map(({ id }) => id) });
  const list = h("section");
  const paging = new Paging(draw);

  function draw() {
    const [shown, more] = paging.part("episodes", episodes, 24);
    show(list, h("h2", {}, "Episodes"), h("div", { class: "episodes" }, shown.map(card)), more);
  }

  if (episodes.length) draw();
  const step = ([title, text]) => h("li", {}, h("strong", {}, title), h("p", {}, text));
  const element = h(
    "div",
    { class: "home" },
    h("h1", {}, "Tag photos from a few examples"),
    h("ol", { class: "steps" }, STEPS.map(step)),
    dropzone(
      "Drop folders, a zip or pictures here",
      "They become an episode: a set of labels with their examples.",
      take,
      button("Start empty", () => take([])),
    ),
    list,
  );
  return { element: acceptDrops(element, take) };
}

function card({ id, labels }) {
  const names = Object.keys(labels).filter((label) => label !== "unknown");
  const total = Object.values(labels).reduce((sum, number) => sum + number, 0);
  const covers = names.slice(0, COVERS).map((label) => thumbnail(() => firstImage(id, label)));
  return h(
    "a",
    { class: "card episode", href: `#/${id}` },
    h("div", { class: "covers" }, covers),
    h("strong", {}, id),
    h("span", { class: "muted" }, `${count(names.length, "label")} · ${count(total, "example")}`),
  );
}

async function firstImage(id, label) {
  const path = `episodes/${id}/supports`;
  const { items } = await send({ path, query: { label, limit: 1 } });
  return imageOf(await send({ path: `${path}/${items[0].id}/image` }));
}
