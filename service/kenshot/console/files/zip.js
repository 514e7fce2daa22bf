// The zip format, and nothing of what a zip's names mean. Offsets are from PKWARE's APPNOTE, 4.3.

import { ApiError } from "../client/http.js";

const [LOCAL, CENTRAL, END, ZIP64_LOCATOR] = [0x04034b50, 0x02014b50, 0x06054b50, 0x07064b50];
const [LOCAL_BYTES, CENTRAL_BYTES, END_BYTES, LOCATOR_BYTES] = [30, 46, 22, 20];
const MAX_COMMENT_BYTES = 0xffff;
const [ENCRYPTED, UTF8] = [0x1, 0x800];
const [STORED, DEFLATED] = [0, 8];
const ZIP64_FIELD = 0x0001;
const IN_ZIP64_FIELD = 0xffffffff;
const VERSION = 20;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** Resolves to the zip's members, each {naming, size, head(bytes), read()}. */
export async function membersOf(zip, zipName) {
  try {
    const { start, size } = await findDirectory(zip);
    return [...members(zip, await view(zip, start, size), zipName)];
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new Error(`${zipName} is not a zip, or is truncated or damaged. Make it again.`);
  }
}

/** Packs files without compression, each under its `naming` from another zip or else its `path`. */
export async function zipOf(files) {
  const [contents, directory] = [[], []];
  let offset = 0;
  for (const file of files) {
    const { name, flags, madeBy, extra } = file.naming ?? namingOf(file.path);
    const data = await file.read();
    const sizes = longs(await crc32(data), data.size, data.size);
    const common = [shorts(VERSION, flags, STORED, 0, 0), sizes, shorts(name.length)];
    contents.push(longs(LOCAL), ...common, shorts(0), name);
    if (data.size) contents.push(data);
    const rest = [shorts(extra.length, 0, 0, 0), longs(0, offset), name, extra];
    directory.push(longs(CENTRAL), shorts(madeBy), ...common, ...rest);
    offset += LOCAL_BYTES + name.length + data.size;
  }
  const counts = shorts(0, 0, files.length, files.length);
  const listing = new Blob(directory);
  return new Blob([
    new Blob(contents),
    listing,
    longs(END),
    counts,
    longs(listing.size, offset),
    shorts(0),
  ]);
}

function namingOf(path) {
  return {
    name: new TextEncoder().encode(path),
    flags: UTF8,
    madeBy: VERSION,
    extra: new Uint8Array(),
  };
}

async function findDirectory(zip) {
  const tailBytes = Math.min(zip.size, LOCATOR_BYTES + END_BYTES + MAX_COMMENT_BYTES);
  const tail = await view(zip, zip.size - tailBytes, tailBytes);
  let end = tailBytes - END_BYTES;
  while (long(tail, end) !== END) end--;
  const locator = end - LOCATOR_BYTES;
  if (locator < 0 || long(tail, locator) !== ZIP64_LOCATOR) {
    return { size: long(tail, end + 12), start: long(tail, end + 16) };
  }
  const record = await view(zip, huge(tail, locator + 8), 56);
  return { size: huge(record, 40), start: huge(record, 48) };
}

function* members(zip, directory, zipName) {
  for (let at = 0; at < directory.byteLength;) {
    if (long(directory, at) !== CENTRAL) throw new RangeError("Not a directory entry.");
    const [flags, method, nameBytes, extraBytes, commentBytes] = [8, 10, 28, 30, 32].map((field) =>
      short(directory, at + field),
    );
    if (flags & ENCRYPTED || ![STORED, DEFLATED].includes(method)) {
      throw new Error(
        `${zipName} is encrypted or packed by an unusual method. ` +
          "Make the zip without a password, with Deflate or no compression.",
      );
    }
    const name = new Uint8Array(directory.buffer, at + CENTRAL_BYTES, nameBytes);
    const extra = new Uint8Array(directory.buffer, name.byteOffset + nameBytes, extraBytes);
    let next = zip64Field(directory, extra.byteOffset, extraBytes);
    const [size, packed, offset] = [24, 20, 42].map((field) => {
      const value = long(directory, at + field);
      return value === IN_ZIP64_FIELD && next ? huge(directory, (next += 8) - 8) : value;
    });
    const crc = long(directory, at + 16);
    const unpack = (bytes) => unpacked(zip, { offset, packed, method }, Math.min(bytes, size));
    yield {
      naming: { name, flags: flags & UTF8, madeBy: short(directory, at + 4), extra },
      size,
      head: unpack,
      async read() {
        const data = await unpack(size);
        if ((await crc32(data)) === crc) return data;
        const detail = `${zipName} is damaged at this file. Make it again.`;
        throw new ApiError({ detail, files: [{ file: this.path, detail }] });
      },
    };
    at += CENTRAL_BYTES + nameBytes + extraBytes + commentBytes;
  }
}

/** Where its values start, or null. */
function zip64Field(directory, start, length) {
  for (let at = start; at + 4 <= start + length; at += 4 + short(directory, at + 2)) {
    if (short(directory, at) === ZIP64_FIELD) return at + 4;
  }
  return null;
}

/** The first `bytes` of a member, or as many as come before any damage. */
async function unpacked(zip, { offset, packed, method }, bytes) {
  const chunks = [];
  try {
    const header = await view(zip, offset, LOCAL_BYTES);
    const start = offset + LOCAL_BYTES + short(header, 26) + short(header, 28);
    const data = zip.slice(start, start + packed);
    if (method === STORED) return data.slice(0, bytes);
    const reader = data.stream().pipeThrough(new DecompressionStream("deflate-raw")).getReader();
    for (let length = 0; length < bytes;) {
      const { value, done } = await reader.read();
      if (done) break;
      chunks.push(value);
      length += value.length;
    }
    await reader.cancel();
  } catch {
    // The checksum will tell.
  }
  return new Blob(chunks).slice(0, bytes);
}

async function crc32(blob) {
  const bytes = new Uint8Array(blob.size ? await blob.arrayBuffer() : 0);
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

const view = async (blob, start, size) =>
  new DataView(await blob.slice(start, start + size).arrayBuffer(), 0, size);
const short = (view, at) => view.getUint16(at, true);
const long = (view, at) => view.getUint32(at, true);
const huge = (view, at) => Number(view.getBigUint64(at, true));
const shorts = (...values) => Uint16Array.from(values);
const longs = (...values) => Uint32Array.from(values);
