import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./kenshot.js";

const client = createClient<paths>({
  baseUrl: process.env.KENSHOT_URL ?? "http://127.0.0.1:8000",
  headers: { Authorization: `Bearer ${process.env.KENSHOT_API_KEY ?? "none"}` },
});
const base64 = (path: string) => readFileSync(`../../${path}`, "base64");

function ok<T>({ data, error }: { data?: T; error?: components["schemas"]["Problem"] }): T {
  if (error) throw new Error(`${error.code}: ${error.detail}`);
  return data as T;
}

// Enrol.
const supports = readdirSync("../../supports").flatMap((label) =>
  readdirSync(`../../supports/${label}`).map((file) => ({
    label,
    image: base64(`supports/${label}/${file}`),
  })),
);
const episode = ok(await client.POST("/v1/episodes", { body: { supports } }));
const params = { path: { episode_id: episode.id } };
console.log("enrolled", episode.supports.length);

// Query.
const images = ["boat.jpg", "fish.jpg"].map((id) => ({ id, image: base64(`queries/${id}`) }));
const answers = ok(
  await client.POST("/v1/episodes/{episode_id}/queries", { params, body: { images } }),
);
for (const result of answers.results) console.log(result.id, "is", result.label);

// Find.
const search = { images: [{ image: base64("scene.jpg") }] };
const detections = ok(
  await client.POST("/v1/episodes/{episode_id}/detections", { params, body: search }),
);
for (const { label, box } of detections.results[0].objects) {
  console.log(`found a ${label} at x = ${box.x.toFixed(1)}`);
}

// Tune.
const target = { max_unknown_accepted: 0.05, apply: true };
const tuning = ok(await client.POST("/v1/episodes/{episode_id}/tuning", { params, body: target }));
console.log("threshold", tuning.threshold);

// Explain.
const body = { images: images.slice(0, 1) };
const why = ok(await client.POST("/v1/episodes/{episode_id}/explanations", { params, body }));
console.log(why.matches.length, "points match a", why.support.label);

// Describe a label that has no photo. At first the service may have to fetch its text half.
const fish = { labels: [{ label: "fish", descriptions: ["a drawing of a fish"] }] };
const write = () => client.POST("/v1/episodes/{episode_id}/labels", { params, body: fish });
let written = await write();
while (written.error?.code === "fetching_words") {
  await setTimeout(1000 * Number(written.response.headers.get("Retry-After")));
  written = await write();
}
ok(written);
const again = ok(
  await client.POST("/v1/episodes/{episode_id}/queries", { params, body: { images } }),
);
console.log("in words, the best is", again.results[1].candidates[0].label);

// Keep a picture to measure on, unless somebody has changed the episode since that answer.
ok(
  await client.POST("/v1/episodes/{episode_id}/validation", {
    params: { ...params, header: { "If-Match": again.version } },
    body: { images: [{ label: "boat", image: images[0].image }] },
  }),
);

// Replace its labels and supports. With the key, a retry would get the same answer.
const replaced = ok(
  await client.PUT("/v1/episodes/{episode_id}", {
    params: { ...params, header: { "Idempotency-Key": randomUUID() } },
    body: { supports: supports.filter(({ label }) => label === "boat") },
  }),
);
console.log(ok(await client.GET("/v1/episodes/{episode_id}/changes", { params })).items[0].summary);

// Take that back.
const undone = ok(
  await client.POST("/v1/episodes/{episode_id}/changes/{change_id}/undo", {
    params: { path: { ...params.path, change_id: replaced.change! } },
  }),
);
console.log("after the undo it has", Object.keys(undone.labels).length, "labels");

// Export, and clear up.
const zip = ok(
  await client.GET("/v1/episodes/{episode_id}/export", { params, parseAs: "arrayBuffer" }),
);
writeFileSync("drawings.zip", Buffer.from(zip));
ok(await client.DELETE("/v1/episodes/{episode_id}", { params }));
