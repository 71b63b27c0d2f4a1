// A zoom is a path of functions from the graph's root. In the address it is "depth.hash".
/** @import {Rows} from './scope.js' */
import {data} from './data.js';
import {nameHashes} from './names.js';
import {roomForRows} from './scope.js';
import {stacks} from './stacks.js';

const isGrouped = data.sampleCount > 0 && data.functions[stacks.functions[0]][4] === 1;

/**
 * A reversed graph starts at the leaf, though the frame of --group-by stays first.
 * @param {Rows} rows @param {number} row @param {number} level @param {boolean} reversed
 * @returns {number} the position of the row's frame at that level below the root, or -1
 */
export function frameAt(rows, row, level, reversed) {
  const start = stacks.starts[rows.samples[row]];
  const end = rows.ends[row];
  if (level >= end - start) return -1;
  if (!reversed) return start + level;
  return isGrouped ? (level ? end - level : start) : end - 1 - level;
}

/** @param {number} hash @param {number} id */
const extendHash = (hash, id) => Math.imul(hash ^ (hash >>> 15) ^ nameHashes[id], 0x9e3779b1) >>> 2;

/** @param {number[]} path @returns {string} */
export const keyOfPath = (path) =>
  path.length ? `${path.length}.${path.reduce(extendHash, 0).toString(36)}` : '';

/** @param {Rows} all @param {number} depth @param {number} wanted @param {boolean} reversed */
function rowsUnder(all, depth, wanted, reversed) {
  const kept = new Int32Array(all.count);
  let count = 0;
  for (let row = 0; row < all.count; row++) {
    if (frameAt(all, row, depth - 1, reversed) < 0) continue;
    let hash = 0;
    for (let level = 0; level < depth; level++)
      hash = extendHash(hash, stacks.functions[frameAt(all, row, level, reversed)]);
    if (hash === wanted) kept[count++] = row;
  }
  return kept.subarray(0, count);
}

/** @param {Rows} all @param {Int32Array} kept @returns {Rows} */
function copyRows(all, kept) {
  const rows = roomForRows(kept.length, all.variances.length > 0);
  for (const row of kept) {
    const at = rows.count++;
    if (row < all.firstBefore) rows.firstBefore = rows.count;
    rows.samples[at] = all.samples[row];
    rows.ends[at] = all.ends[row];
    rows.values[at] = all.values[row];
    if (all.variances.length) rows.variances[at] = all.variances[row];
  }
  return {...rows, column: all.column, part: all.part, isWhole: false};
}

/**
 * @param {Rows} all @param {string} key @param {boolean} reversed
 * @returns {{rows: Rows, path: number[]}} the rows under that path, or all if it has none
 */
export function zoomInto(all, key, reversed) {
  const [depth, wanted] = key.split('.').map((text, i) => parseInt(text, i ? 36 : 10));
  if (!(depth > 0)) return {rows: all, path: []};
  const kept = rowsUnder(all, depth, wanted, reversed);
  if (!kept.length) return {rows: all, path: []};
  // Along the trunk nothing is left out, so the sums that were made of all the rows still hold.
  const rows = kept.length === all.count ? all : copyRows(all, kept);
  const path = Array.from(
    {length: depth},
    (_, level) => stacks.functions[frameAt(rows, 0, level, reversed)],
  );
  return {rows, path};
}
