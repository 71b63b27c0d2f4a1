// Shows the view that the address names. Each step is redone only if what it depends on changed.
/** @import {Column} from './data.js' */
/** @import {Rows, Scope} from './scope.js' */
import {followAddress, go, setting} from './address.js';
import {LOCKS_HUE, hueOf, isDark} from './colours.js';
import {data} from './data.js';
import {showDetail} from './detail.js';
import {byId, element, fill, keepingFocus} from './dom.js';
import {describe, figure} from './figures.js';
import {showFilters} from './filters.js';
import {showFindings} from './findings.js';
import {currentSort, rankFunctions, showFunctions} from './functions.js';
import {showGraph} from './graph.js';
import {showLocks} from './locks.js';
import {memo} from './memo.js';
import {doubtOfRange, timedColumns} from './moments.js';
import {functionWithKey} from './names.js';
import {currentScope} from './scope.js';
import {BAD_SEARCH, matcherFor} from './search.js';
import {magnitudeOf, sumFunctions, sumMatches, sumOf} from './sums.js';
import {showTimeline} from './timeline.js';
import {currentColumn, filtersIgnoredBy, showMeasures, showTypes} from './types.js';
import {sumLocks} from './waits.js';
import {zoomInto} from './zoom.js';

const searchBox = /** @type {HTMLInputElement} */ (byId('search'));
const reversedBox = /** @type {HTMLInputElement} */ (byId('reversed'));
const wrappersBox = /** @type {HTMLInputElement} */ (byId('wrappers'));
const darkScheme = matchMedia('(prefers-color-scheme: dark)');

const searchFor = memo((/** @type {string} */ query) => {
  const test = query.trim() ? matcherFor(query) : null;
  if (!test) return null;
  const functions = Uint8Array.from(data.functions, ([[name], short], id) =>
    Number(id > 0 && (test(name) || (short !== '' && test(short)))),
  );
  return {test, functions};
});

const once = {
  locks: memo(sumLocks),
  zoom: memo(zoomInto),
  sums: memo(sumFunctions),
  ranking: memo(rankFunctions),
  matching: memo((/** @type {number[]} */ ids, /** @type {Uint8Array | null} */ matches) =>
    matches ? ids.filter((id) => matches[id]) : ids,
  ),
  matched: memo(sumMatches),
  detail: memo(showDetail),
  /** @type {(scope: Scope, column: Column | null, others: string) => void} */
  controls: memo((scope, column) => {
    showTimeline(scope, column);
    showTypes(scope, column, once.locks(scope));
    showMeasures(scope, column);
    showFilters(scope, column);
  }),
};

/** @param {Scope} scope @param {Rows} rows @returns {string[]} what the figures do not say */
function notesOn(scope, rows) {
  const {column, part} = rows;
  const scale = column.beforeScale ?? 1;
  const unscaled = figure(column, sumOf(rows).before / scale);
  return [
    ...filtersIgnoredBy(scope, column).map((key) =>
      key === 'range'
        ? `${column.title} is not recorded over time, so the range does not narrow it`
        : `${column.title} is not recorded by ${key}, so that choice does not narrow it`,
    ),
    scope.range && timedColumns.has(column) ? doubtOfRange(column, scope.range) : '',
    part.isNamed && column.parts.length === 1 ? part.name : '',
    part.note,
    column.seconds ? 'Compared per second' : '',
    scale !== 1 && !column.seconds
      ? `Before is scaled by ${scale.toFixed(3)}, from ${unscaled}`
      : '',
    magnitudeOf(rows) > sumOf(rows).after ? 'The graph leaves out negative values' : '',
  ].filter(Boolean);
}

/** @param {Scope} scope @param {Column} column @param {Uint8Array | null} matches */
function showStacks(scope, column, matches) {
  const all = scope.rowsOf(column);
  const reversed = setting('reversed') ? setting('reversed') === 'yes' : data.reversed;
  const zoomed = once.zoom(all, setting('zoom'), reversed);
  const {rows} = zoomed;
  const whole = magnitudeOf(rows);
  const sums = once.sums(rows);
  const ranked = once.matching(once.ranking(rows, sums, currentSort()), matches);
  const asked = functionWithKey(setting('function'));
  const chosen = sums.total.weight(asked) ? asked : 0;
  const selected = chosen || (ranked[0] ?? 0);

  reversedBox.checked = reversed;
  wrappersBox.checked = scope.skipsWrappers;
  byId('wrappers-label').hidden = !column.hasWrappers;
  byId('unzoom').hidden = !zoomed.path.length;
  byId('zoomed').textContent = zoomed.path.length
    ? `Zoomed to ${describe(rows, sumOf(rows), magnitudeOf(all), 0)}`
    : '';
  if (matches)
    byId('matched').textContent = `Matched ${describe(rows, once.matched(rows, matches), whole)}`;
  byId('notes').textContent = notesOn(scope, all).join('. ');
  showGraph(zoomed, {whole, reversed, matches, selected: chosen});
  showFunctions(ranked, {rows, sums, whole, selected});
  once.detail(rows, sums, selected, whole);
}

function showView() {
  const scope = currentScope();
  const column = currentColumn();
  const query = setting('search');
  const search = searchFor(query);
  if (searchBox.value !== query) searchBox.value = query;
  byId('matched').textContent = query.trim() && !search ? BAD_SEARCH : '';
  document.body.style.setProperty('--hue', String(column ? hueOf(column) : LOCKS_HUE));
  byId('stacks').hidden = !column;
  byId('waits').hidden = Boolean(column);
  const others = [setting('part'), setting('lanes'), isDark(), document.body.clientWidth];
  once.controls(scope, column, others.join());
  if (column) showStacks(scope, column, search?.functions ?? null);
  else showLocks(once.locks(scope), search);
}

const refresh = () => keepingFocus(showView);

/** @param {boolean} dark */
function setDark(dark) {
  document.documentElement.classList.toggle('dark', dark);
  refresh();
}

function listen() {
  // Keys that come faster than the page can answer are taken together.
  let pending = 0;
  searchBox.oninput = () => {
    clearTimeout(pending);
    pending = setTimeout(() => go({search: searchBox.value}, 'search'));
  };
  reversedBox.onchange = () => go({reversed: reversedBox.checked ? 'yes' : 'no', zoom: ''});
  wrappersBox.onchange = () => go({wrappers: wrappersBox.checked ? '' : 'show'});
  byId('unzoom').onclick = () => go({zoom: '', function: ''});
  byId('theme').onclick = () => setDark(!isDark());
  darkScheme.onchange = () => setDark(darkScheme.matches);
  window.onresize = refresh;
  window.onkeydown = (event) => {
    if (event.key === 'Escape') {
      go(setting('search') ? {search: ''} : {zoom: '', function: ''});
    } else if (event.key === '/' && event.target !== searchBox && !event.ctrlKey) {
      event.preventDefault();
      searchBox.focus();
    }
  };
}

document.documentElement.classList.toggle('dark', darkScheme.matches);
document.body.classList.toggle('diff', data.isDiff);
byId('title').textContent = document.title;
byId('about').textContent = data.about.filter(Boolean).join(' · ');
fill(byId('warnings'), ...data.warnings.map((warning) => element('li', {}, warning)));
showFindings();
if (data.columns.length) {
  byId('explore').hidden = false;
  listen();
  followAddress(refresh);
}
