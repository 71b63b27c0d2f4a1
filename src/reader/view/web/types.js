// The tabs of the sample types, each with its total under the filters.
/** @import {Column} from './data.js' */
/** @import {Child} from './dom.js' */
/** @import {Scope} from './scope.js' */
/** @import {LockSums} from './waits.js' */
import {setting} from './address.js';
import {LOCKS_HUE, hueOf} from './colours.js';
import {data} from './data.js';
import {byId, element, fill, link, span} from './dom.js';
import {narrows} from './facets.js';
import {changeOf, figure, growthText, marginText, toneOf} from './figures.js';
import {amount} from './format.js';
import {timedColumns} from './moments.js';
import {sumOf} from './sums.js';

/** The profile's own choice, unless that is empty, as the CPU of a deadlocked program is. */
const openingColumn =
  data.columns.find(({isMain, goesUnsaid}) => isMain && !goesUnsaid) ??
  data.columns[data.findings[0]?.column] ??
  data.columns.find(({parts}) => parts.length) ??
  data.columns[0];

/** @returns {Column | null} null for the lock table */
export function currentColumn() {
  const named = data.columns.find(({name}) => name === setting('type'));
  if (!named && setting('type') === 'locks' && data.hasWaits) return null;
  return named ?? openingColumn;
}

/** @param {Scope} scope @param {Column} column @returns {string[]} filters that pass it by */
export function filtersIgnoredBy(scope, column) {
  const ignored = scope.chosen.filter(({facet}) => !narrows(facet, column));
  const keys = ignored.map(({facet}) => facet.key);
  return scope.range && !timedColumns.has(column) && column.parts.length
    ? ['range', ...keys]
    : keys;
}

/** @param {string} type @param {number} hue @param {boolean} isCurrent @param {Child[]} children */
function typeTab(type, hue, isCurrent, ...children) {
  const properties = {id: `type-${type}`, ariaCurrent: String(isCurrent)};
  // A search among locks would only empty the table of functions.
  const search = type === 'locks' || !currentColumn() ? {search: ''} : null;
  const allLocks = type === 'locks' ? {lock: '', focus: ''} : null;
  const made = link({type, zoom: '', ...search, ...allLocks}, properties, ...children);
  made.style.setProperty('--hue', String(hue));
  return made;
}

/** @param {Scope} scope @param {Column} column @param {Column | null} current */
function columnTab(scope, column, current) {
  const rows = scope.rowsOf(column);
  const total = sumOf(rows);
  const change = changeOf(rows, total, 0);
  const parts = scope.partsOf(column).length;
  const isCurrent = column === current || data.columns[column.countColumn] === current;
  const ignored = filtersIgnoredBy(scope, column);
  const made = typeTab(
    column.name,
    hueOf(column),
    isCurrent,
    span('', column.title, parts > 1 && `, 1 of ${parts}`),
    data.isDiff
      ? element('b', {className: toneOf(change)}, growthText(column, change))
      : element('b', {}, figure(column, total.after)),
    data.isDiff && element('small', {}, ` ${marginText(column, change)}`),
    ignored.length > 0 &&
      element('small', {}, ignored[0] === 'range' ? ' whole run' : ` any ${ignored[0]}`),
  );
  made.title = column.name;
  return made;
}

/** @param {Scope} scope @param {Column | null} current @param {LockSums[]} locks */
export function showTypes(scope, current, locks) {
  const columns = data.columns
    .filter((column) => !column.isCount && (!column.goesUnsaid || column === current))
    .sort((a, b) => a.order - b.order);
  const waited = locks.reduce(
    (sum, {lock, weight}) => sum + (data.locks[lock].contended ? weight : 0),
    0,
  );
  fill(
    byId('types'),
    ...columns.map((column) => columnTab(scope, column, current)),
    data.hasWaits &&
      typeTab(
        'locks',
        LOCKS_HUE,
        !current,
        span('', 'Locks'),
        element('b', {}, amount(waited, data.waitsAreTimed ? 'time' : 'count')),
      ),
  );
}

/** The switch between bytes or time, and the objects or events behind them.
 * @param {Scope} scope @param {Column | null} current */
export function showMeasures(scope, current) {
  const main =
    data.columns.find(({countColumn}) => data.columns[countColumn] === current) ?? current;
  const count = main && data.columns[main.countColumn];
  byId('measures').hidden = !count;
  if (!main || !count) return;
  fill(
    byId('measures'),
    ...[main, count].map((column) =>
      link(
        {type: column.name},
        {id: `measure-${column.name}`, ariaCurrent: String(column === current)},
        column.title,
        !data.isDiff && ` ${figure(column, sumOf(scope.rowsOf(column)).after)}`,
      ),
    ),
  );
}
