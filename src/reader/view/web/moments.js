// The time axis: how much of each sample falls within a range.
/** @import {Column} from './data.js' */
import {data} from './data.js';

/** @typedef {{from: number, until: number}} Range in nanoseconds since the profile's start */

const MUCH_LONGER = 4;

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

/** @param {Column} column @param {Range} range @returns {string} what wp_time_cut would say */
export function doubtOfRange(column, range) {
  let [timed, kept, blurred, total] = [0, 0, 0, 0];
  eachMoment(column, (_sample, from, until, value) => {
    const part = value * shareWithin(range, from, until);
    timed += value;
    kept += part;
    if (until - from > MUCH_LONGER * (range.until - range.from)) blurred += part;
  });
  for (const {rows} of column.parts) for (let i = 1; i < rows.length; i += 3) total += rows[i];
  if (timed < total * 0.95) return 'The range leaves out samples that do not say when they came';
  return column.comesInBursts && blurred > kept / 2
    ? 'The times that are kept are coarser than this range, so it shows an average'
    : 'Figures in a range are estimates';
}
