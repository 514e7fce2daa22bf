// Calls to the public API.
//
// A call is {method, path, query, json, form, saveAs, title}, where `form` is a list of
// [name, text] and [name, picture]. One with a `title` is remembered, to be shown as code.

import { apiKey, askForKey } from "./key.js";

const RETRIES = 3;
const REMEMBERED = 20;

/** What the user has done, the latest first. */
export const recentCalls = [];

export class ApiError extends Error {
  constructor({ code, detail, status, files = [] }) {
    super(detail);
    Object.assign(this, { code, status, files });
  }
}

export function urlOf({ path, query = {} }) {
  const url = new URL(`v1/${path}`, location.href);
  url.search = new URLSearchParams(query);
  return url.href;
}

export function remember(call) {
  if (recentCalls[0]?.title === call.title) recentCalls.shift();
  recentCalls.unshift(call);
  recentCalls.splice(REMEMBERED);
}

/** Resolves to the answer's JSON, or to a blob if it is something else. */
export async function send(call, signal) {
  const body = await bodyOf(call);
  for (let retries = 0; ;) {
    const key = apiKey();
    const response = await attempt(call, body, key, signal);
    if (response.ok) {
      if (call.title) remember(call);
      const isJson = response.headers.get("Content-Type") === "application/json";
      return isJson && response.status !== 204 ? response.json() : response.blob();
    }
    if (response.status === 401 && (key !== apiKey() || (await askForKey(key !== null)))) continue;
    if (response.status !== 503 || ++retries > RETRIES) throw await problemOf(response);
    await new Promise((resolve) => setTimeout(resolve, 1000 * retries));
  }
}

export async function listAll(path, signal) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await send({ path, query: { limit: 1000, cursor } }, signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

async function attempt(call, body, key, signal) {
  const headers = new Headers(call.json && { "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  try {
    return await fetch(urlOf(call), { method: call.method, headers, body, signal });
  } catch {
    signal?.throwIfAborted();
    throw new ApiError({ code: "unreachable", detail: "The service cannot be reached." });
  }
}

async function bodyOf({ json, form, blob }) {
  if (!form) return json ? JSON.stringify(json) : blob;
  const data = new FormData();
  for (const [name, value] of form) {
    if (typeof value === "string") data.append(name, value);
    else data.append(name, await value.read(), value.path);
  }
  return data;
}

async function problemOf(response) {
  if (response.headers.get("Content-Type") === "application/problem+json") {
    return new ApiError(await response.json());
  }
  const { status, statusText } = response;
  return new ApiError({ status, detail: `A proxy answered ${status} ${statusText}.` });
}
