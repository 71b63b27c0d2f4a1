// Rows added up: in all, by function, by caller and callee, and by line.
/** @import {Pair} from './data.js' */
/** @import {Rows} from './scope.js' */
import {data} from './data.js';
import {fileOf, functionOf, lineOf, nextFrame, siteCount, stacks} from './stacks.js';
import {Tally} from './tally.js';

/** @param {Float64Array} numbers @param {number} first @param {number} end */
function addUp(numbers, first, end) {
  let sum = 0;
  for (let i = first, stop = Math.min(end, numbers.length); i < stop; i++) sum += numbers[i];
  return sum;
}

/** @param {Rows} rows @returns {Pair} */
export const sumOf = ({values, variances, firstBefore, count}) => ({
  after: addUp(values, 0, firstBefore),
  before: addUp(values, firstBefore, count),
  afterVariance: addUp(variances, 0, firstBefore),
  beforeVariance: addUp(variances, firstBefore, count),
});

/** @param {Rows} rows @returns {number} what shares are of: gains and losses do not cancel */
export function magnitudeOf({values, firstBefore}) {
  let sum = 0;
  for (let row = 0; row < firstBefore; row++) sum += Math.abs(values[row]);
  return sum;
}

/** @typedef {{self: Tally, total: Tally, sites: Int32Array}} FunctionSums */

/** @typedef {{values: Float64Array, variances: Float64Array, lastRows: Int32Array}} SideSums */

/**
 * A function counts once in a stack, at its innermost frame. This loop sees every frame of the
 * profile, so it does as little as it can, in arrays that fit the processor's cache.
 * @param {SideSums} sums by site, and `lastRows` by function @param {Rows} rows @param {number} row
 */
function addStack({values, variances, lastRows}, rows, row) {
  const {starts, functions, sites} = stacks;
  const value = rows.values[row];
  const variance = rows.variances.length ? rows.variances[row] : 0;
  for (let at = rows.ends[row] - 1, start = starts[rows.samples[row]]; at >= start; at--) {
    const id = functions[at];
    if (lastRows[id] === row) continue;
    lastRows[id] = row;
    values[sites[at]] += value;
    if (variance) variances[sites[at]] += variance;
  }
}

/** @param {Rows} rows @returns {Tally} by site */
function sumSites(rows) {
  const tally = new Tally(rows, siteCount);
  const bounds = [0, rows.firstBefore, rows.count];
  for (let side = 0; side < 2 && bounds[side] < rows.count; side++) {
    const sums = {
      values: new Float64Array(siteCount),
      variances: new Float64Array(siteCount),
      lastRows: new Int32Array(data.functions.length).fill(-1),
    };
    for (let row = bounds[side]; row < bounds[side + 1]; row++) addStack(sums, rows, row);
    for (let site = 0; site < siteCount; site++) {
      tally.sums[4 * site + side] = sums.values[site];
      tally.sums[4 * site + side + 2] = sums.variances[site];
    }
  }
  return tally;
}

/** `sites` has each function's costliest line, as the report chooses it.
 * @param {Rows} rows @returns {FunctionSums} */
export function sumFunctions(rows) {
  const all = sumSites(rows);
  const own = new Tally(rows, siteCount);
  for (let row = 0; row < rows.count; row++) own.add(stacks.sites[rows.ends[row] - 1], row);
  const self = new Tally(rows, data.functions.length);
  const total = new Tally(rows, data.functions.length);
  const costliest = new Int32Array(data.functions.length);
  /** In a comparison, lines are those of the newer build wherever it has any.
   * @param {Tally} tally @param {number} a @param {number} b */
  const excess = ({sums}, a, b) => Math.abs(sums[4 * a]) - Math.abs(sums[4 * b]);
  for (let site = 1; site < siteCount; site++) {
    if (!all.weight(site) && !own.weight(site)) continue;
    const id = functionOf(site);
    const best = costliest[id];
    self.include(id, own, site);
    total.include(id, all, site);
    if (!best || (excess(own, site, best) || excess(all, site, best)) > 0) costliest[id] = site;
  }
  return {self, total, sites: costliest};
}

/** @param {Rows} rows @param {Uint8Array} matches by function @returns {Pair} stacks that have one */
export function sumMatches(rows, matches) {
  const {starts, functions} = stacks;
  const tally = new Tally(rows, 1);
  for (let row = 0; row < rows.count; row++) {
    let at = starts[rows.samples[row]];
    while (at < rows.ends[row] && !matches[functions[at]]) at++;
    if (at < rows.ends[row]) tally.add(0, row);
  }
  return tally.pair(0);
}

/** @typedef {{file: number, line: number, self: Pair, total: Pair}} LineSums */

/**
 * @param {Rows} rows @param {number} id a function
 * @returns {{callers: Tally, callees: Tally, lines: LineSums[]}}
 */
export function sumAround(rows, id) {
  const {starts, functions, sites} = stacks;
  const callers = new Tally(rows, data.functions.length);
  const callees = new Tally(rows, data.functions.length);
  // A line is two sites if it is inlined in some places only.
  /** @type {Map<string, number>} */
  const firstSites = new Map();
  const lineKeys = new Int32Array(siteCount);
  for (let site = 1; site < siteCount; site++) {
    if (functionOf(site) !== id) continue;
    const place = `${fileOf(site)}:${lineOf(site)}`;
    firstSites.set(place, (lineKeys[site] = firstSites.get(place) ?? site));
  }
  const self = new Tally(rows, siteCount);
  const total = new Tally(rows, siteCount);
  for (let row = 0; row < rows.count; row++) {
    const start = starts[rows.samples[row]];
    const leaf = rows.ends[row] - 1;
    for (let at = start; (at = nextFrame(id, at, leaf + 1)) <= leaf; at++) {
      if (at > start) callers.add(functions[at - 1], row);
      if (at < leaf) callees.add(functions[at + 1], row);
      else self.add(lineKeys[sites[at]], row);
      total.add(lineKeys[sites[at]], row);
    }
  }
  const lines = total.keys().map((site) => ({
    file: fileOf(site),
    line: lineOf(site),
    self: self.pair(site),
    total: total.pair(site),
  }));
  return {callers, callees, lines};
}
