// A type's figures in words, for one profile or for a comparison.
/** @import {Column, Pair} from './data.js' */
/** @import {Rows} from './scope.js' */
import {data} from './data.js';
import {amount, percent} from './format.js';
import {marginOf} from './margins.js';
import {fullName} from './names.js';

/** @param {Column} column @param {number} value @returns {string} */
export function figure({scale, unit, seconds}, value) {
  return seconds && value
    ? `${amount((value * scale) / seconds, unit)}/s`
    : amount(value * scale, unit);
}

/** @typedef {{growth: number, margin: number}} Change `growth` is 0 if chance can explain it */

/**
 * @param {Rows} rows @param {Pair} pair
 * @param {number} [id] the function that it is of, or 0 for all of the rows
 * @returns {Change}
 */
export function changeOf({part: {chance}, isWhole}, pair, id = -1) {
  let margin = chance ? marginOf(chance, pair) : 0;
  if (chance && id === 0 && isWhole) margin = chance.wholeMargin;
  // It is what the clock has beyond all the samples, so it has the error of them all.
  if (chance && id > 0 && fullName(id) === '[unsampled]')
    margin = Math.max(margin, chance.wholeMargin);
  const growth = pair.after - pair.before;
  // Scaling leaves crumbs, and a square root makes them larger.
  const isChange = Math.abs(growth) > Math.max(margin, Math.abs(pair.after) * 1e-12);
  return {growth: isChange ? growth : 0, margin: margin > Math.abs(pair.after) * 1e-6 ? margin : 0};
}

/** @param {Column} column @param {Change} change */
export const growthText = (column, {growth}) =>
  growth ? (growth > 0 ? '+' : '') + figure(column, growth) : 'no change';

/** @param {Column} column @param {Change} change */
export const marginText = (column, {margin}) => (margin ? `± ${figure(column, margin)}` : '');

/** @param {Change} change @returns {string} a class */
export const toneOf = ({growth}) => (growth > 0 ? 'bad' : growth < 0 ? 'good' : 'faint');

/**
 * "2.00 s, 20.0%", or "+1.00 s ± 120 ms, from 1.00 s to 2.00 s".
 * @param {Rows} rows @param {Pair} pair @param {number} whole @param {number} [id] as for changeOf
 */
export function describe(rows, pair, whole, id) {
  const {column} = rows;
  if (!data.isDiff) return `${figure(column, pair.after)}, ${percent(pair.after, whole)}`;
  const change = changeOf(rows, pair, id);
  const growth = `${growthText(column, change)} ${marginText(column, change)}`.trim();
  return `${growth}, from ${figure(column, pair.before)} to ${figure(column, pair.after)}`;
}
