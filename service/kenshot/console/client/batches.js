// Many pictures travel in small requests, which gives progress and passes a proxy's limits.

const MAX_FILES = 8;
const MAX_BYTES = 8 << 20;
const AT_ONCE = 2;

/** Calls `work` on each batch, a few at once, and starts no more after a failure. */
export async function inBatches(items, work, sizeOf = (item) => item.size) {
  const remaining = batches(items, sizeOf);
  const takeTurns = async () => {
    for (const batch of remaining) await work(batch);
  };
  const outcomes = await Promise.allSettled(Array.from({ length: AT_ONCE }, takeTurns));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
}

function* batches(items, sizeOf) {
  let batch = [];
  let bytes = 0;
  for (const item of items) {
    if (batch.length === MAX_FILES || (batch.length && bytes + sizeOf(item) > MAX_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += sizeOf(item);
  }
  if (batch.length) yield batch;
}
