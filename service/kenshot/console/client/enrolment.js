// Makes episodes and uploads their supports.

import { inBatches } from "./batches.js";
import { remember, send } from "./http.js";

const SHOWN_AS_CODE = 3;

/** From nothing, or from a zip that only the server can read, such as an export. */
export function createEpisode(id, crop, zip) {
  const call = { title: `Make the episode “${id}”`, method: "POST", path: "episodes" };
  const settings = crop ? { id, crop } : { id };
  if (!zip) return send({ ...call, json: settings });
  return send({ ...call, form: [...Object.entries(settings), ["images", zip]] });
}

export function supportsCall(id, pictures, title) {
  const form = pictures.flatMap((picture) => [
    ...(picture.isZip ? [] : [["labels", picture.label]]),
    ["images", picture],
  ]);
  return { title, method: "POST", path: `episodes/${id}/supports`, form };
}

/** Goes on past bad pictures, and resolves to them as [{file, detail}]. */
export async function addSupports(id, pictures, onProgress, signal) {
  const faults = [];

  async function add(batch) {
    try {
      if (batch.length) await send(supportsCall(id, batch), signal);
    } catch (error) {
      const bad = new Set(error.files?.map(({ file }) => file));
      const good = batch.filter(({ path }) => !bad.has(path));
      if (good.length === batch.length) throw error;
      faults.push(...error.files);
      await add(good);
    }
  }

  const loose = pictures.filter(({ isZip }) => !isZip);
  for (const zip of pictures.filter(({ isZip }) => isZip)) {
    await send(supportsCall(id, [zip], "Add examples from a zip"), signal);
    onProgress(1);
  }
  await inBatches(loose, async (batch) => {
    await add(batch);
    onProgress(batch.length);
  });
  if (loose.length) remember(supportsCall(id, loose.slice(0, SHOWN_AS_CODE), "Add examples"));
  return faults;
}
