// The tables of lock contention and of other waits.
/** @import {LockSums} from './waits.js' */
import {cell, fillTable, functionLabel, head, placeLabel, shareCell} from './cells.js';
import {data} from './data.js';
import {byId, element, link, span} from './dom.js';
import {lockNames} from './facets.js';
import {amount, percent} from './format.js';
import {functionOf, lineOf} from './stacks.js';
import {ROLE_TITLES, stacksOfLock} from './waits.js';

const PAGE_OF_LOCKS = 50;
const PAGE_OF_PARTIES = 4;

/** Shows `count` more of a long list at each press. @param {number} left @param {() => void} show */
const moreButton = (left, show) =>
  left > 0 && element('button', {className: 'more', onclick: show}, `${left} more`);

/** Locks whose parties are all shown, and tables that have been lengthened. */
const openedLocks = new Set();
/** @type {Record<string, number>} */
const lockRowCounts = {locks: PAGE_OF_LOCKS, idle: PAGE_OF_LOCKS};

/** @param {LockSums} sums @param {number} role @param {(id: string) => void} again */
function partiesCell({lock, parties}, role, again) {
  const sites = Array.from(parties[role]).sort((a, b) => b[1] - a[1]);
  const whole = sites.reduce((sum, [, weight]) => sum + weight, 0);
  const shown = openedLocks.has(lock) ? sites : sites.slice(0, PAGE_OF_PARTIES);
  const idOf = (/** @type {number} */ i) => `party-${lock}-${role}-${i}`;
  const made = cell(
    'parties',
    ...shown.map(([site, weight], i) =>
      link(
        stacksOfLock(lock, role, site),
        {id: idOf(i), className: 'party'},
        span('number', percent(weight, whole)),
        functionLabel(functionOf(site)),
        lineOf(site) > 0 && placeLabel(site),
      ),
    ),
    moreButton(sites.length - shown.length, () => {
      openedLocks.add(lock);
      again(idOf(PAGE_OF_PARTIES));
    }),
  );
  made.dataset.title = sites.length ? ROLE_TITLES[role] : '';
  return made;
}

/** @param {string} table @param {LockSums[]} all @param {(sums: LockSums) => boolean} matches */
function showLockTable(table, all, matches) {
  const whole = all.reduce((sum, {weight}) => sum + weight, 0);
  const locks = all.filter(matches);
  const shown = locks.slice(0, lockRowCounts[table]);
  const roles = [...ROLE_TITLES.keys()].filter((role) =>
    locks.some(({parties}) => parties[role].size),
  );
  /** @param {string} id what takes the focus */
  const again = (id) => {
    showLockTable(table, all, matches);
    byId(id).focus();
  };
  fillTable(
    byId(table),
    [
      head('number', 'Waited'),
      head('number share', '%'),
      head('number', 'Waits'),
      head('lock', table === 'locks' ? 'Lock' : 'Wait'),
      ...roles.map((role) => head('parties', ROLE_TITLES[role])),
    ],
    shown.map((sums) => {
      const {lock, time, count, weight, parties} = sums;
      const role = [1, 2, 0].find((one) => parties[one].size) ?? 1;
      return element(
        'tr',
        {},
        cell('number', time ? amount(time, 'time') : '-'),
        shareCell(weight, whole),
        cell('number', count ? amount(count, 'count') : '-'),
        cell(
          'lock',
          link(stacksOfLock(lock, role), {id: `lock-${lock}`}, lockNames[lock]),
          data.locks[lock].name && span('faint', ` ${data.locks[lock].kind}`),
        ),
        ...roles.map((one) => partiesCell(sums, one, again)),
      );
    }),
  );
  const more = byId(`more-${table}`);
  more.hidden = shown.length === locks.length;
  more.onclick = () => {
    lockRowCounts[table] *= 3;
    again(`lock-${locks[shown.length].lock}`);
  };
}

/**
 * A search hides rows, and shares stay those of all the waiting.
 * @param {LockSums[]} locks
 * @param {{functions: Uint8Array, test: (name: string) => boolean} | null} search
 */
export function showLocks(locks, search) {
  /** @param {LockSums} sums */
  const matches = ({lock, parties}) =>
    !search ||
    search.test(lockNames[lock]) ||
    parties.some((sites) => [...sites.keys()].some((site) => search.functions[functionOf(site)]));
  const contended = locks.filter(({lock}) => data.locks[lock].contended);
  const idle = locks.filter(({lock}) => !data.locks[lock].contended);
  showLockTable('locks', contended, matches);
  showLockTable('idle', idle, matches);
}
