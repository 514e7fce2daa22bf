// Numbers and labels as the console words them.

export const UNKNOWN = "unknown";

/** Only none is 0%, and only all is 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(share * 100)}%`;
}

/** The slider moves in hundredths, but a tuned threshold can lie anywhere. */
function decimalsOf(threshold) {
  if (Number(threshold.toFixed(2)) === threshold) return 2;
  const fromEnd = Math.min(threshold, 1 - threshold);
  return Math.max(3, Math.ceil(-Math.log10(fromEnd)) + 1);
}

export const eta = (threshold) => `η = ${threshold.toFixed(decimalsOf(threshold))}`;

export const certaintyNeeded = (threshold) =>
  `${(100 - 100 * threshold).toFixed(decimalsOf(threshold) - 2)}%`;

/** As finely as the threshold, and rounded down, since no answer is certain. */
export function certainty({ unknown_score }, threshold) {
  const decimals = decimalsOf(threshold);
  const steps = 10 ** decimals;
  const share = Math.min(Math.floor(steps * (1 - unknown_score)), steps - 1) / steps;
  return `${(100 * share).toFixed(decimals - 2)}%`;
}

const REASONS = {
  unfamiliar: "Fits no label",
  ambiguous: "Fits several labels",
  counter_example: "Like a counter-example",
};

/** Whether its best label is more likely right than wrong, so that only a strict η rejects it. */
export const isLikely = ({ unknown_score }) => unknown_score < 0.5;

/** A result that only the slider rejects has no `reason` of its own. */
export const reasonFor = (result) =>
  isLikely(result) ? "Not sure enough" : (REASONS[result.reason] ?? REASONS.unfamiliar);

/** The labels that a result has at a threshold, the surest first, each with its `unknown_score`. */
export function tagsAt({ tags, candidates, unknown_score }, threshold) {
  const all = tags ?? candidates.slice(0, 1).map(({ label }) => ({ label, unknown_score }));
  return all.filter((tag) => tag.unknown_score <= threshold && tag.unknown_score < 1);
}

export const range = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

const OUR_WORDS = {
  "a support": "an example",
  support: "example",
  sample: "unsorted picture",
  queries: "pictures",
  "written label": "label",
};
const THEIR_WORDS = new RegExp(`“[^”]*”|\\b(${Object.keys(OUR_WORDS).join("|")})`, "g");

/** A sentence of the service's. What it quotes is the user's own, and stays. */
export const inOurWords = (text) =>
  text.replace(THEIR_WORDS, (found, word) => (word ? OUR_WORDS[word] : found));

export function someOf(names, most = 8) {
  const more = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + more;
}

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const baseName = (path) => path.split("/").at(-1);

/** Of a stored picture. */
export const nameOf = ({ id, file }) => baseName(file ?? id);

/** From a text with commas, in any script, or lines between them. */
export const wordsIn = (text) => [
  ...new Set(
    text
      .split(/[,;，、،\n]/)
      .map((word) => word.trim())
      .filter(Boolean),
  ),
];

export const labelTitle = (label) => (label === UNKNOWN ? "Counter-examples" : label);

export const quoted = (label) => `“${label}”`;

export const roleOf = (...labels) =>
  labels[0] === UNKNOWN ? "a counter-example" : `an example of ${listed(labels.map(quoted))}`;

export const alphabetically = new Intl.Collator(undefined, { numeric: true }).compare;

/** For sorting: by the alphabet, and `unknown` last. */
export const labelOrder = (a, b) => (a === UNKNOWN) - (b === UNKNOWN) || alphabetically(a, b);
