// The waits that a scope leaves, whichever lock it has chosen, added up as wp_locks_find does.
/** @import {Changes} from './address.js' */
/** @import {Column} from './data.js' */
/** @import {Scope} from './scope.js' */
import {data} from './data.js';
import {facets, lockNames} from './facets.js';
import {keyOfFunction} from './names.js';
import {functionOf} from './stacks.js';

export const ROLE_TITLES = ['Held by', 'Waiter', 'At', 'Woken by'];
const WAITER = 1;
const WAKER = 3;

/**
 * @typedef {object} LockSums
 * @property {number} lock its position in data.locks
 * @property {number} time
 * @property {number} count
 * @property {number} weight the time, if it was recorded
 * @property {Map<number, number>[]} parties by role, the weight of each site
 */

/** @param {Scope} scope @param {Column | undefined} column @returns {Float64Array} by sample */
function valuesBySample(scope, column) {
  const values = new Float64Array(data.sampleCount);
  const ignored = facets.find(({key}) => key === 'lock');
  for (const rows of column ? scope.select(column, ignored) : [])
    for (let row = 0; row < rows.count; row++)
      values[rows.samples[row]] = rows.values[row] * rows.column.scale;
  return values;
}

/** @param {Scope} scope @returns {LockSums[]} the costliest first */
export function sumLocks(scope) {
  if (!data.waits.length) return [];
  const byRole = data.roleColumns.map((position) => {
    const column = data.columns[position];
    const isTime = column.unit === 'time';
    return {
      times: valuesBySample(scope, isTime ? column : undefined),
      counts: valuesBySample(scope, isTime ? data.columns[column.countColumn] : column),
    };
  });
  const sums = data.locks.map(() => ({
    times: ROLE_TITLES.map(() => 0),
    counts: ROLE_TITLES.map(() => 0),
    parties: ROLE_TITLES.map(() => /** @type {Map<number, number>} */ (new Map())),
  }));
  for (let i = 0; i < data.waits.length; i += 5) {
    const [sample, lock, role, site, millionths] = data.waits.slice(i, i + 5);
    const {times, counts, parties} = sums[lock];
    times[role] += byRole[role].times[sample];
    counts[role] += byRole[role].counts[sample];
    const weight =
      byRole[role][data.waitsAreTimed ? 'times' : 'counts'][sample] * (millionths / 1e6);
    if (weight) parties[role].set(site, (parties[role].get(site) ?? 0) + weight);
  }
  // Holders and waiters measure the same waiting, so a lock's cost is the larger and not the sum.
  return sums
    .map(({times, counts, parties}, lock) => {
      const time = Math.max(...times.slice(0, WAKER));
      const count = Math.max(...counts.slice(0, WAKER));
      return {lock, time, count, parties, weight: data.waitsAreTimed ? time : count};
    })
    .filter(({time, count}) => time || count)
    .sort((a, b) => b.weight - a.weight);
}

/** @param {number} lock @returns {number} its waiters if it has any, since they measure all of it */
function mainRoleOf(lock) {
  let role = 0;
  for (let i = 0; i < data.waits.length && role !== WAITER; i += 5)
    if (data.waits[i + 1] === lock && data.waits[i + 2] !== WAKER) role = data.waits[i + 2] || role;
  return role;
}

/**
 * @param {number} lock @param {number} [role] @param {number} [site] one holder or waiter
 * @returns {Changes} the view of their stacks
 */
export function stacksOfLock(lock, role = mainRoleOf(lock), site = 0) {
  const party = site ? keyOfFunction(functionOf(site)) : '';
  return {
    type: data.columns[data.roleColumns[role]].name,
    // One waker's sample may have ended the waits of several rows.
    lock: role === WAKER ? '' : lockNames[lock],
    focus: party,
    function: party,
    zoom: '',
    search: '',
  };
}
