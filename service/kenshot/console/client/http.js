// Calls to the public API.
//
// A call is {method, path, query, json, form, blob, saveAs, title}, where `form` is a list of
// [name, text] and [name, file]. One with a `title` is remembered, to be shown as code.

import { ask, field, notify } from "../widgets/dialogs.js";
import { h } from "../widgets/dom.js";

const RETRIES = 3;
const CHANGE_HEADER = "Kenshot-Change";
const REMEMBERED = 20;
const KEY_NAME = `kenshot key ${location.pathname}`;

// In place of the details that tell a programmer which route to call.
const PLAIN_DETAILS = {
  episode_not_found: "There is no episode of that name. It may have been deleted, or have expired.",
  episode_exists: "That name is taken. Choose another, or open that episode and add to it.",
  support_not_found: "That example is no longer there.",
  sample_not_found: "That picture is no longer there.",
  validation_picture_not_found: "That picture is no longer there.",
  query_not_found: "That picture is no longer in the history.",
  no_support: "The best label has only words, so there is no example to compare with.",
  cannot_find: "This service’s model cannot find things within a picture.",
  no_words: "This service’s model, or this episode’s way of looking, cannot use words.",
  change_not_found: "It is too late to undo that. Changes are kept for an hour.",
  undo_conflict:
    "A later change has touched the same things. Undo that one first, under Recent changes.",
  missing_key: "This service needs an API key. Load the page again to enter one.",
  not_found: "The service does not know this request. Load the page again.",
};

/** What the user has done, the latest first. */
export const recentCalls = [];

export class ApiError extends Error {
  constructor({ code, detail, files = [] }) {
    super(PLAIN_DETAILS[code] ?? detail);
    Object.assign(this, { code, files });
  }
}

export function urlOf({ path, query = {} }) {
  const url = new URL(`v1/${path}`, location.href);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url.href;
}

export function remember(call) {
  if (recentCalls[0]?.title === call.title) recentCalls.shift();
  recentCalls.unshift(call);
  recentCalls.splice(REMEMBERED);
}

/** Resolves to the answer's JSON, or to a blob if it is something else. */
export const send = async (call, signal) => (await exchange(call, signal)).answer;

/** Resolves to {answer, change}. With an `idempotencyKey`, it is sent again if no answer comes. */
export async function exchange(call, signal, idempotencyKey) {
  const body = await bodyOf(call);
  for (let retries = 0; ;) {
    const key = apiKey();
    const once = () => attempt(call, body, { key, idempotencyKey }, signal);
    const { response, answer } = await (idempotencyKey ? once().catch(once) : once());
    if (response.ok) {
      if (call.title) remember(call);
      return { answer, change: response.headers.get(CHANGE_HEADER) };
    }
    if (response.status === 401 && (key !== apiKey() || (await askForKey()))) continue;
    if (answer.code === "fetching_words") {
      notify("Waiting while the service fetches the part of its model that reads words.");
      await pause(Number(response.headers.get("Retry-After")) || 1);
      continue;
    }
    if (response.status !== 503 || ++retries > RETRIES) {
      const detail = `A proxy answered ${response.status} ${response.statusText}.`;
      throw new ApiError(answer.code ? answer : { detail });
    }
    await pause(retries);
  }
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export async function listAll(path, signal) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await send({ path, query: { limit: 1000, cursor } }, signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** The API key is kept for as long as the browser's tab. */
export const apiKey = () => sessionStorage.getItem(KEY_NAME);

export function forgetKey() {
  sessionStorage.removeItem(KEY_NAME);
  location.reload();
}

let keyQuestion = null;

/** Resolves to whether a key was given. Requests that are refused together share one question. */
function askForKey() {
  const input = h("input", {
    type: "password",
    pattern: "\\s*[!-~]+\\s*",
    required: true,
    autofocus: true,
  });
  const text = apiKey() ? "That key was not accepted." : "It is kept until you close this tab.";
  const content = [h("p", {}, text), field("API key", input)];
  keyQuestion ??= ask("This service needs an API key", content, "Continue").then((isGiven) => {
    keyQuestion = null;
    if (!isGiven) return false;
    sessionStorage.setItem(KEY_NAME, input.value.trim());
    dispatchEvent(new Event("keychange"));
    return true;
  });
  return keyQuestion;
}

async function attempt(call, body, { key, idempotencyKey }, signal) {
  const headers = new Headers(call.json && { "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  if (idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
  try {
    const response = await fetch(urlOf(call), { method: call.method, headers, body, signal });
    const isJson =
      response.headers.get("Content-Type")?.endsWith("json") && response.status !== 204;
    return { response, answer: await (isJson ? response.json() : response.blob()) };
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
