// Sorts files into pictures and the rest, by the rules that the service applies to a zip.
//
// A picture is {path, size, read(), label}. `label` is its folder's name, or null without one.
// A zip that is left for the service to unpack is the same, with `isZip`.

import { zipMembers } from "./zip.js";

const PICTURE = /\.(jpe?g|png|webp|avif|hei[cf]|tiff?|gif|bmp)$/i;
const LITTER = /(^|\/)(\.[^./][^/]*|__macosx|thumbs\.db|desktop\.ini|@eadir)(\/|$)/i;
const EXPORT_INDEX = /(^|\/)kenshot\.json$/;

export const baseName = (path) => path.split("/").at(-1);

export function entryOf(file, path = file.webkitRelativePath || file.name) {
  return { path, size: file.size, type: file.type, read: async () => file };
}

/** Resolves to {pictures, skipped}, the second being the paths of what is not a picture. */
export async function findPictures(entries) {
  const found = { pictures: [], skipped: [] };
  const isLitter = ({ path }) => LITTER.test(path);
  for (const entry of entries.filter((entry) => !isLitter(entry))) {
    const members = /^[^/]*\.zip$/i.test(entry.path)
      ? await zipMembers(await entry.read())
      : [entry];
    if (!members || members.some((member) => member !== entry && EXPORT_INDEX.test(member.path))) {
      found.pictures.push({ ...entry, isZip: true });
      continue;
    }
    for (const member of members.filter((member) => !isLitter(member))) {
      if (PICTURE.test(member.path) || member.type?.startsWith("image/")) {
        found.pictures.push({ ...member, label: member.path.split("/").at(-2) || null });
      } else {
        found.skipped.push(member.path);
      }
    }
  }
  const order = new Intl.Collator(undefined, { numeric: true });
  found.pictures.sort((a, b) => order.compare(a.path, b.path));
  return found;
}
