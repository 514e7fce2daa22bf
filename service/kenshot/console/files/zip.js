// Lists a zip in the browser, so that its pictures can go in small requests with progress.
// The offsets are those of PKWARE's APPNOTE, section 4.3.

const END = 0x06054b50;
const END_BYTES = 22;
const MAX_COMMENT_BYTES = 0xffff;
const STORED = 0;
const DEFLATED = 8;
const ZIP64 = 0xffffffff;

/** Resolves to null for a zip that is damaged, encrypted, Zip64, or not named in UTF-8. */
export async function zipMembers(zip) {
  try {
    const tail = await view(zip.slice(-END_BYTES - MAX_COMMENT_BYTES));
    let end = tail.byteLength - END_BYTES;
    while (tail.getUint32(end, true) !== END) end--;
    const [size, start] = [tail.getUint32(end + 12, true), tail.getUint32(end + 16, true)];
    if (start === ZIP64 || start + size > zip.size) return null;
    return [...members(zip, await view(zip.slice(start, start + size)))];
  } catch {
    return null;
  }
}

function* members(zip, listing) {
  const names = new TextDecoder("utf-8", { fatal: true });
  for (let at = 0; at < listing.byteLength;) {
    const [flags, method, nameBytes, extraBytes, commentBytes] = [8, 10, 28, 30, 32].map((field) =>
      listing.getUint16(at + field, true),
    );
    const [packed, size, offset] = [20, 24, 42].map((field) => listing.getUint32(at + field, true));
    if (
      flags & 1 ||
      ![STORED, DEFLATED].includes(method) ||
      [packed, size, offset].includes(ZIP64)
    ) {
      throw new RangeError("Not a plain zip.");
    }
    const name = names.decode(new DataView(listing.buffer, at + 46, nameBytes));
    const path = name.replaceAll("\\", "/");
    if (!path.endsWith("/")) yield { path, size, read: () => unpack(zip, offset, packed, method) };
    at += 46 + nameBytes + extraBytes + commentBytes;
  }
}

/** A damaged member comes out empty, and the service then names it as a bad picture. */
async function unpack(zip, offset, packed, method) {
  try {
    const header = await view(zip.slice(offset, offset + 30));
    const start = offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
    const data = zip.slice(start, start + packed);
    if (method === STORED) return data;
    const inflated = data.stream().pipeThrough(new DecompressionStream("deflate-raw"));
    return await new Response(inflated).blob();
  } catch {
    return new Blob();
  }
}

async function view(blob) {
  return new DataView(await blob.arrayBuffer());
}
