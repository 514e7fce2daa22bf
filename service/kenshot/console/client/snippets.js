// A call, written as code that does the same.

import { urlOf } from "./http.js";

const text = JSON.stringify;
const isText = ([, value]) => typeof value === "string";
const isFile = (field) => !isText(field);
const shell = (word) => `'${word.replaceAll("'", "'\\''")}'`;
// Inside curl's own quotes, a comma or semicolon is part of the file's name.
const curlFile = (path) => `@"${path.replace(/["\\]/g, "\\$&")}"`;

function curl({ method = "GET", json, form = [], saveAs, ...call }, hasKey) {
  const field = ([name, value]) =>
    typeof value === "string"
      ? `--form-string ${shell(`${name}=${value}`)}`
      : `-F ${shell(`${name}=${curlFile(value.path)}`)}`;
  const lines = [
    `curl ${method === (form.length ? "POST" : "GET") ? "" : `-X ${method} `}${shell(urlOf(call))}`,
    hasKey && '-H "Authorization: Bearer $KENSHOT_API_KEY"',
    json && `-H 'Content-Type: application/json' -d ${shell(text(json))}`,
    ...form.map(field),
    saveAs && `-o ${shell(saveAs)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

const PYTHON_WORDS = { true: "True", false: "False", null: "None" };

function pythonValue(value) {
  if (Array.isArray(value)) return `[${value.map(pythonValue).join(", ")}]`;
  if (!(value instanceof Object)) return PYTHON_WORDS[text(value)] ?? text(value);
  const item = ([name, each]) => `${text(name)}: ${pythonValue(each)}`;
  return `{${Object.entries(value).map(item).join(", ")}}`;
}

function python({ method = "GET", json, form = [], saveAs, ...call }, hasKey) {
  const fields = Object.entries(Object.groupBy(form.filter(isText), ([name]) => name));
  const data = fields.map(([name, pairs]) => [name, pairs.map(([, value]) => value)]);
  const file = ([name, { path }]) => `        (${text(name)}, open(${text(path)}, "rb")),`;
  const lines = [
    hasKey && "import os",
    "import httpx\n",
    `response = httpx.${method.toLowerCase()}(`,
    `    ${text(urlOf(call))},`,
    hasKey && `    headers={"Authorization": "Bearer " + os.environ["KENSHOT_API_KEY"]},`,
    json && `    json=${pythonValue(json)},`,
    data.length && `    data=${text(Object.fromEntries(data))},`,
    ...(form.length ? ["    files=[", ...form.filter(isFile).map(file), "    ],"] : []),
    "    timeout=300,",
    ").raise_for_status()",
    saveAs && `with open(${text(saveAs)}, "wb") as file:\n    file.write(response.content)`,
    !saveAs && method !== "DELETE" && "print(response.json())",
  ];
  return lines.filter(Boolean).join("\n");
}

function typescript({ method = "GET", json, form = [], saveAs, ...call }, hasKey) {
  const field = ([name, value]) =>
    typeof value === "string"
      ? `body.append(${text(name)}, ${text(value)});`
      : `body.append(${text(name)}, await openAsBlob(${text(value.path)}), ${text(value.path)});`;
  const headers = [
    hasKey && "Authorization: `Bearer ${process.env.KENSHOT_API_KEY}`",
    json && '"Content-Type": "application/json"',
  ].filter(Boolean);
  const lines = [
    form.length && 'import { openAsBlob } from "node:fs";\n\nconst body = new FormData();',
    saveAs && 'import { writeFile } from "node:fs/promises";\n',
    ...form.map(field),
    `const response = await fetch(${text(urlOf(call))}, {`,
    `  method: ${text(method)},`,
    headers.length && `  headers: { ${headers.join(", ")} },`,
    json && `  body: JSON.stringify(${text(json)}),`,
    form.length && "  body,",
    "});",
    "if (!response.ok) throw new Error(await response.text());",
    saveAs && `await writeFile(${text(saveAs)}, Buffer.from(await response.arrayBuffer()));`,
    !saveAs && method !== "DELETE" && "console.log(await response.json());",
  ];
  return lines.filter(Boolean).join("\n");
}

export const LANGUAGES = { curl, Python: python, TypeScript: typescript };
