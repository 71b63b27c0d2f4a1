// The embedded profile, and the sums that the page shows. Nothing here touches the page.

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} title
 * @property {Unit} unit
 * @property {number} scale to nanoseconds or bytes
 * @property {number} hue
 * @property {number} span
 * @property {number} order
 * @property {boolean} main
 * @property {boolean} hasWrappers
 * @property {Part[]} parts several for the gauges of ended processes, which are never added up
 *
 * @typedef {object} Part
 * @property {string} name
 * @property {string} note what the stacks do not say, such as the size at the peak
 * @property {number[]} rows in fours: sample, value, wrappers at the leaf, the site after them
 *
 * @typedef {{key: string, choices: string[], bySample: number[]}} Facet
 * @typedef {{name: string, kind: string, contended: boolean}} LockName
 *
 * @typedef {object} Data
 * @property {string} extent
 * @property {number} time in milliseconds since the epoch, or 0
 * @property {string[]} warnings
 * @property {[name: string, short: string, library: string, shade: number][]} functions
 * @property {number[]} siteFunctions
 * @property {string[]} sitePlaces
 * @property {number[]} tree depth first, in twos: depth, function * 2 + inlined
 * @property {number[]} leaves each sample's node
 * @property {Facet[]} facets
 * @property {Column[]} columns
 * @property {boolean} hasWaits
 * @property {boolean} waitsAreTimed
 * @property {LockName[]} locks
 * @property {number[]} waits in sixes: sample, lock, role, site, nanoseconds, count
 *
 * @typedef {(sample: number) => boolean} Filter
 */

/** The call tree, depth first: node i's descendants are i + 1 up to ends[i]. */
class Tree {
  /** @param {Data} data */
  constructor(data) {
    this.size = data.tree.length / 2;
    this.depths = new Int32Array(this.size);
    this.functions = new Int32Array(this.size);
    this.inlined = new Uint8Array(this.size);
    this.parents = new Int32Array(this.size);
    this.ends = new Int32Array(this.size).fill(this.size);
    for (let node = 1; node < this.size; node++) {
      const depth = data.tree[2 * node],
        frame = data.tree[2 * node + 1];
      let parent = node - 1;
      for (; this.depths[parent] >= depth; parent = this.parents[parent]) this.ends[parent] = node;
      this.parents[node] = parent;
      this.depths[node] = depth;
      this.functions[node] = frame >> 1;
      this.inlined[node] = frame & 1;
    }
  }
}

/** @param {Column} column @param {Part} part @param {Filter} passes @returns {number} */
function partTotal(column, {rows}, passes) {
  let total = 0;
  for (let i = 0; i < rows.length; i += 4) if (passes(rows[i])) total += rows[i + 1];
  return total * column.scale;
}

/** One part of one column, filtered and added up by node and by function. */
class Sums {
  /**
   * @param {Data} data @param {Tree} tree @param {Column} column @param {Part | undefined} part
   * @param {Filter} passes @param {boolean} skipWrappers
   */
  constructor(data, tree, column, part, passes, skipWrappers) {
    this.tree = tree;
    this.byNode = new Float64Array(tree.size);
    this.self = new Float64Array(data.functions.length);
    this.total = new Float64Array(data.functions.length);
    const bySite = new Float64Array(data.siteFunctions.length),
      rows = part?.rows ?? [];
    /** What shares are of: the total, were gains and losses not to cancel. */
    this.whole = 0;
    for (let i = 0; i < rows.length; i += 4) {
      if (!passes(rows[i])) continue;
      const value = rows[i + 1] * column.scale;
      let node = data.leaves[rows[i]];
      for (let skip = skipWrappers ? rows[i + 2] : 0; skip > 0; skip--) node = tree.parents[node];
      this.byNode[node] += value;
      this.self[tree.functions[node]] += value;
      bySite[rows[i + 3]] += Math.abs(value);
      this.whole += Math.abs(value);
    }
    for (let node = tree.size - 1; node > 0; node--)
      this.byNode[tree.parents[node]] += this.byNode[node];
    this.addOutermost(this.total, (node) => tree.functions[node]);

    /** Each function's place: its costliest line, or only its file if it has no cost of its own. */
    this.places = data.functions.map(() => '');
    const heaviest = new Float64Array(data.functions.length).fill(-1);
    data.siteFunctions.forEach((id, site) => {
      if (bySite[site] <= heaviest[id]) return;
      heaviest[id] = bySite[site];
      const place = data.sitePlaces[site];
      this.places[id] = bySite[site] ? place : place.replace(/:\d+$/, '');
    });
  }

  /**
   * Adds each node to sums[keyOf(node)], unless the key is negative or an ancestor has it too: so
   * recursion counts once.
   * @param {Float64Array} sums @param {(node: number) => number} keyOf @returns {Float64Array}
   */
  addOutermost(sums, keyOf) {
    const coveredUntil = new Int32Array(sums.length);
    for (let node = 1; node < this.tree.size; node++) {
      const key = keyOf(node);
      if (key < 0 || node < coveredUntil[key]) continue;
      sums[key] += this.byNode[node];
      coveredUntil[key] = this.tree.ends[node];
    }
    return sums;
  }

  /** @param {number} id @returns {Float64Array} by function, the cost of its calls to this one */
  callers(id) {
    const {functions, parents} = this.tree;
    return this.addOutermost(new Float64Array(this.self.length), (node) =>
      functions[node] === id && parents[node] ? functions[parents[node]] : -1,
    );
  }

  /** @param {number} id @returns {Float64Array} by function, the cost of this one's calls to it */
  callees(id) {
    const {functions, parents} = this.tree;
    return this.addOutermost(new Float64Array(this.self.length), (node) =>
      functions[parents[node]] === id ? functions[node] : -1,
    );
  }

  /** @param {boolean[]} matches by function @returns {number} the cost of the stacks with one */
  matching(matches) {
    const {functions} = this.tree;
    return this.addOutermost(new Float64Array(1), (node) => (matches[functions[node]] ? 0 : -1))[0];
  }
}

/**
 * `roles` holds the holders, the waiters and those who may be either, each by site.
 * @typedef {LockName & {weight: number, time: number, count: number,
 *                       roles: Map<number, number>[]}} LockSums
 */

/** @param {Data} data @param {Filter} passes @returns {LockSums[]} the costliest first */
function sumLocks(data, passes) {
  const sums = data.locks.map(() => ({
    times: [0, 0, 0],
    counts: [0, 0, 0],
    roles: [0, 1, 2].map(() => /** @type {Map<number, number>} */ (new Map())),
  }));
  for (let i = 0; i < data.waits.length; i += 6) {
    if (!passes(data.waits[i])) continue;
    const [, lock, role, site, time, count] = data.waits.slice(i, i + 6);
    const {times, counts, roles} = sums[lock];
    times[role] += time;
    counts[role] += count;
    roles[role].set(site, (roles[role].get(site) ?? 0) + (data.waitsAreTimed ? time : count));
  }
  // Holders and waiters measure the same waiting, so a lock's cost is the larger and not the sum.
  return sums
    .map(({times, counts, roles}, i) => {
      const time = Math.max(...times),
        count = Math.max(...counts);
      return {...data.locks[i], time, count, roles, weight: data.waitsAreTimed ? time : count};
    })
    .filter((lock) => lock.time || lock.count)
    .sort((a, b) => b.weight - a.weight);
}
