// Sums of rows under numbered keys, with the two sides of a comparison kept apart.
/** @import {Pair} from './data.js' */
/** @import {Rows} from './scope.js' */

export class Tally {
  /** @param {Rows} rows @param {number} size the number of keys */
  constructor(rows, size) {
    this.size = size;
    this.values = rows.values;
    this.variances = rows.variances;
    this.firstBefore = rows.firstBefore;
    /** In fours: after, before, and their variances. */
    this.sums = new Float64Array(4 * size);
    this.lastRows = new Int32Array(size).fill(-1);
  }

  /** Adding a row again at once does nothing, so recursion counts once.
   * @param {number} key @param {number} row */
  add(key, row) {
    if (this.lastRows[key] === row) return;
    this.lastRows[key] = row;
    const at = 4 * key + (row < this.firstBefore ? 0 : 1);
    this.sums[at] += this.values[row];
    if (this.variances.length) this.sums[at + 2] += this.variances[row];
  }

  /** Adds one of another tally's sums. @param {number} key @param {Tally} from @param {number} its */
  include(key, from, its) {
    for (let i = 0; i < 4; i++) this.sums[4 * key + i] += from.sums[4 * its + i];
    this.lastRows[key] = this.values.length;
  }

  /** @param {number} key */
  clear(key) {
    for (let i = 0; i < 4; i++) this.sums[4 * key + i] = 0;
    this.lastRows[key] = -1;
  }

  /** @param {number} key @returns {Pair} */
  pair(key) {
    const {sums} = this;
    const at = 4 * key;
    return {
      after: sums[at],
      before: sums[at + 1],
      afterVariance: sums[at + 2],
      beforeVariance: sums[at + 3],
    };
  }

  /** @param {number} key @returns {number} how large it is, on both sides together */
  weight(key) {
    return Math.abs(this.sums[4 * key]) + Math.abs(this.sums[4 * key + 1]);
  }

  weights() {
    const weights = new Float64Array(this.size);
    for (let key = 0; key < this.size; key++) weights[key] = this.weight(key);
    return weights;
  }

  /** @param {number} key @returns {boolean} whether something was added to it */
  has(key) {
    return this.lastRows[key] >= 0;
  }

  /** @returns {number[]} those that it has */
  keys() {
    const keys = [];
    for (let key = 0; key < this.size; key++) if (this.has(key)) keys.push(key);
    return keys;
  }
}
