// Validation pictures: the user's own test of an episode, which is never learned from.

import { listAll } from "../client/http.js";
import { Upload, labelledImages, rememberUpload } from "../client/uploads.js";
import { listFiles, noPictures } from "../files/listing.js";
import { acceptDrops, dropzone } from "../files/sources.js";
import { notify, offerUndo, tellOfLeftOut } from "../widgets/dialogs.js";
import { Pager, button, h, kept, muted, panel, show } from "../widgets/dom.js";
import { Selection } from "../widgets/tiles.js";
import { UNKNOWN, count, labelOrder, quoted } from "../widgets/words.js";

export const VALIDATION_HINT =
  "Pictures that are not examples, in a folder for each label. Other folders and loose pictures count as strangers, which should get no label.";

export async function addValidation(episode, files) {
  const { exports, skipped, ...listing } = await listFiles(files, { labelled: true });
  // An export's samples have no label, and may well be of the episode's.
  const exported = exports.flatMap(({ pictures }) => pictures.filter(({ label }) => label));
  const found = [...listing.pictures, ...exported];
  if (!found.length) throw noPictures(skipped);
  const pictures = found.map((picture) => ({ ...picture, label: picture.label ?? UNKNOWN }));
  const upload = new Upload(episode.id, "report");
  const call = { method: "POST", path: `${episode.path}/validation` };
  upload.addPictures(call, pictures, labelledImages);
  const isZipEnough = !exports.length && found.every(({ label }) => label);
  const step = { ...call, title: "Add validation pictures" };
  rememberUpload(step, pictures, labelledImages, isZipEnough && {});
  const onProgress = (done, total) => notify(`Keeping validation pictures: ${done} of ${total}…`);
  // What was found for a target no longer holds.
  episode.moveThreshold(episode.threshold);
  await episode.change(() => upload.run(episode.signal, onProgress), { keepsAnswers: true });
  offerUndo(episode, upload.action, `Kept ${count(upload.stored, "validation picture")}.`);
  tellOfLeftOut(upload.faults, skipped);
}

/** From an item of a report's or a tuning's `validation_labels`. */
export function howTaken({ label, pictures, taken_as, resembles }) {
  const name = label === UNKNOWN ? "Without a label" : quoted(label);
  const role =
    taken_as === "known" ? "of that label" : pictures === 1 ? "as a stranger" : "as strangers";
  const isOneKind = taken_as !== "known" && label !== UNKNOWN && pictures > 1;
  const remark = resembles
    ? ` Did you mean ${quoted(resembles)}?`
    : isOneKind && " One kind counts for little, so name a folder of mixed ones “unknown”.";
  const text = `${name}: ${count(pictures, "picture")}, ${role}.`;
  return h("span", { class: resembles && "warn" }, text, remark);
}

/** For the Report tab, which is its `tab`. */
export function validationPanel(episode, tab) {
  let pictures = new Map();
  const selected = new Selection(episode, "validation", draw);
  const wrongOnes = new Selection(episode, "validation", draw);
  const [wrongPager, labelPager] = [new Pager(40, draw), new Pager(25, draw)];
  const wrongTiles = h("div", { class: "tiles" });
  const wrong = h("section", { class: "stack", "aria-label": "Answered wrongly" });
  const folders = h("div", { class: "stack folders" });
  const folderOf = kept(folder);
  const ticked = () => [...new Set([...selected, ...wrongOnes])];
  const removeTicked = button("", () => remove(ticked()));

  async function remove(ids) {
    const action = await episode.remove("validation", ids);
    offerUndo(episode, action, `Removed ${count(ids.length, "validation picture")}.`);
  }

  function draw() {
    for (const each of [selected, wrongOnes]) each.keepOnly((id) => pictures.has(id));
    const { mistakes = [], validation_labels: taken = [] } = episode.report ?? {};
    const present = mistakes.filter(({ validation_id }) => pictures.has(validation_id));
    const [shown, more] = wrongPager.part(present);
    const tile = ({ validation_id, label, answer }) => {
      const got = answer === UNKNOWN ? "no label" : quoted(answer);
      const truth = episode.labels.includes(label) ? quoted(label) : "A stranger";
      return wrongOnes.tile(pictures.get(validation_id), `${truth} got ${got}`);
    };
    const heading = h("h3", {}, `${present.length || "None"} of ${pictures.size} answered wrongly`);
    show(
      wrong,
      pictures.size > 0 && episode.report && [heading, show(wrongTiles, shown.map(tile)), more],
    );
    const byLabel = Map.groupBy(pictures.values(), ({ label }) => label);
    const stored = taken.filter(({ label }) => byLabel.has(label));
    const [labels, moreLabels] = labelPager.part(
      stored.sort((a, b) => labelOrder(a.label, b.label)),
    );
    show(
      folders,
      labels.map((each) => folderOf(each.label)(each, byLabel.get(each.label))),
      moreLabels,
    );
    removeTicked.hidden = !ticked().length;
    removeTicked.textContent = `Remove ${ticked().length} ticked`;
  }

  /** Gives a function that shows how a label's pictures were taken, and opens to show them. */
  function folder() {
    let members = [];
    const pager = new Pager(40, draw);
    const [summary, tiles] = [h("summary"), h("div", { class: "tiles" })];
    const removeAll = button("Remove these", () => remove(members.map(({ id }) => id)));
    const element = h("details");
    return (taken, pictures) => {
      const [shown, more] = pager.part((members = pictures));
      show(
        tiles,
        shown.map((picture) => selected.tile(picture)),
      );
      return show(element, show(summary, howTaken(taken)), tiles, more, removeAll);
    };
  }

  const take = (files) => addValidation(episode, files);
  const element = panel(
    "Validation pictures",
    muted("Your own test. They stay with the episode, and Kenshot never learns from them."),
    wrong,
    folders,
    h("div", { class: "row" }, removeTicked),
    dropzone("Drop validation pictures", VALIDATION_HINT, take),
  );
  episode.watch(["report"], draw);
  episode.keepFresh(tab, async (signal) => {
    const items = await listAll(`${episode.path}/validation`, signal);
    pictures = new Map(items.map((picture) => [picture.id, picture]));
    draw();
  });
  acceptDrops(tab, take);
  return element;
}
