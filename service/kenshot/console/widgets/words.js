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
  unfamiliar: "Unlike the examples",
  ambiguous: "Fits several labels",
  counter_example: "Like a counter-example",
};

/** Whether its best label is more likely right than wrong, so that only a strict η rejects it. */
export const isLikely = ({ unknown_score }) => unknown_score < 0.5;

export const reasonFor = (result) =>
  (!isLikely(result) && REASONS[result.reason]) || "Not sure enough";

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const baseName = (path) => path.split("/").at(-1);

export const labelTitle = (label) => (label === UNKNOWN ? "Counter-examples" : label);

export const roleOf = (label) =>
  label === UNKNOWN ? "a counter-example" : `an example of “${label}”`;

export const alphabetically = new Intl.Collator(undefined, { numeric: true }).compare;

/** For sorting: by the alphabet, and `unknown` last. */
export const labelOrder = (a, b) => (a === UNKNOWN) - (b === UNKNOWN) || alphabetically(a, b);
