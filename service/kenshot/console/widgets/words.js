// Numbers and labels as the console words them.

export const percent = (share) => `${Math.round(share * 100)}%`;

/** Rounded down, since no answer is certain. */
export const certainty = ({ unknown_score }) =>
  `${Math.min(Math.floor(100 - 100 * unknown_score), 99)}%`;

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const supportLabel = (label) => (label === "unknown" ? "Counter-examples" : label);

const alphabet = new Intl.Collator(undefined, { numeric: true });

/** For sorting: by the alphabet, and `unknown` last. */
export const labelOrder = (a, b) => (a === "unknown") - (b === "unknown") || alphabet.compare(a, b);

const REASONS = {
  unfamiliar: "Unlike the examples",
  ambiguous: "Fits several labels",
  counter_example: "Like a counter-example",
};

export const reasonFor = ({ reason }) => REASONS[reason] ?? "Not sure enough";
