// The first page: start an episode, or open one.

import { abilities } from "../client/episode.js";
import { listAll, send } from "../client/http.js";
import { acceptDrops, dropzone } from "../files/sources.js";
import { Pager, button, h, kept, muted, show } from "../widgets/dom.js";
import { imageOf, thumbnail } from "../widgets/images.js";
import { UNKNOWN, count } from "../widgets/words.js";
import { newEpisode } from "./enrol.js";

const STEPS = [
  ["Show it examples", "About five pictures of each thing, in a folder named for it."],
  ["Drop in new pictures", "Each gets one of your labels, or “unknown” if it fits none."],
  ["Correct what is wrong", "A correction becomes an example, and counts at once."],
];
const COVERS = 4;

export async function homePage() {
  const [episodes, { mayChange, scorers }] = await Promise.all([listAll("episodes"), abilities()]);
  const take = (files) =>
    newEpisode(
      files,
      episodes.map(({ id }) => id),
      scorers,
    );
  const cardOf = kept((episode) => card(episode, mayChange));
  const cards = h("div", { class: "episodes" });
  const heading = h("h2", {}, "Episodes");
  const list = h("section");
  const pager = new Pager(24, draw);

  function draw() {
    const [shown, more] = pager.part(episodes);
    show(list, heading, show(cards, shown.map(cardOf)), more);
  }

  if (episodes.length) draw();
  const element = h("div", { class: "home" }, h("h1", {}, "Tag photos from a few examples"));
  if (!mayChange) {
    element.append(muted("Your key is for queries only. Open an episode to tag pictures."), list);
    return { element };
  }
  const step = ([title, text]) => h("li", {}, h("strong", {}, title), h("p", {}, text));
  const zone = dropzone(
    "Drop folders, a zip or pictures here",
    "They become an episode: a set of labels with their examples.",
    take,
    button("Start empty", () => take([])),
  );
  element.append(h("ol", { class: "steps" }, STEPS.map(step)), zone, list);
  return { element: acceptDrops(element, take) };
}

function card({ id, labels }, hasCovers) {
  const names = Object.keys(labels).filter((label) => label !== UNKNOWN);
  const total = Object.values(labels).reduce((sum, number) => sum + number, 0);
  const pictured = names.filter((label) => labels[label] > 0);
  const cover = (label) => thumbnail(() => firstImage(id, label));
  return h(
    "a",
    { class: "card episode", href: `#/${id}` },
    hasCovers && h("div", { class: "covers" }, pictured.slice(0, COVERS).map(cover)),
    h("strong", {}, id),
    h("span", { class: "muted" }, `${count(names.length, "label")} · ${count(total, "example")}`),
  );
}

async function firstImage(id, label) {
  const path = `episodes/${id}/supports`;
  const { items } = await send({ path, query: { label, limit: 1 } });
  return imageOf(await send({ path: `${path}/${items[0].id}/image` }));
}
