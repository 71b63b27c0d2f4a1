// The time axis: how much of each sample falls within a range.
/** @import {Column} from './data.js' */
import {data} from './data.js';

/** @typedef {{from: number, until: number}} Range in nanoseconds since the profile's start */

const moments = data.timeline?.moments ?? [];

/** @type {Set<Column>} those that a range can narrow */
export const timedColumns = new Set();
for (let i = 0; i < moments.length; i += 5) timedColumns.add(data.columns[moments[i + 1]]);

/**
 * @param {Column} column
 * @param {(sample: number, from: number, until: number, value: number) => void} visit
 */
export function eachMoment(column, visit) {
  for (let i = 0; i < moments.length; i += 5)
    if (data.columns[moments[i + 1]] === column)
      visit(moments[i], moments[i + 2], moments[i + 3], moments[i + 4]);
}

/** @param {Range} range @param {number} from @param {number} until @returns {number} from 0 to 1 */
function shareWithin(range, from, until) {
  if (until <= from) return Number(from >= range.from && from < range.until);
  return Math.max(Math.min(until, range.until) - Math.max(from, range.from), 0) / (until - from);
}

/** @param {Column} column @param {Range} range @returns {Float64Array} by sample */
export function valuesWithin(column, range) {
  const values = new Float64Array(data.sampleCount);
  eachMoment(column, (sample, from, until, value) => {
    values[sample] += Math.round(value * shareWithin(range, from, until));
  });
  return values;
}
