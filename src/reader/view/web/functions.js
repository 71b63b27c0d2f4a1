// The table of functions.
/** @import {Rows} from './scope.js' */
/** @import {FunctionSums} from './sums.js' */
import {go, setting} from './address.js';
import {cell, figureCells, figureHeads, fillTable, functionLabel, head} from './cells.js';
import {linkedRow, placeLabel} from './cells.js';
import {data} from './data.js';
import {byId, element, link, scrollWithin} from './dom.js';
import {changeOf, figure} from './figures.js';
import {memo} from './memo.js';
import {alphabetical, keyOfFunction, shortName} from './names.js';

const PAGE_OF_ROWS = 30;

/** Not the frames of --group-by. Sorting keeps this order among equals. */
const rankable = alphabetical.filter((id) => !data.functions[id][4]);

export const currentSort = () =>
  ['self', 'total', 'name'].find((sort) => sort === setting('sort')) ?? data.sort;

/**
 * In a comparison, what grew comes first, then what shrank, and then what chance can explain.
 * @param {Rows} rows @param {FunctionSums} sums @param {string} sort
 * @returns {number[]} the functions that have a cost
 */
export function rankFunctions(rows, {self, total}, sort) {
  const ids = rankable.filter((id) => total.has(id));
  if (sort === 'name') return ids.sort((a, b) => (shortName(a) < shortName(b) ? -1 : 1));
  const [first, second] = sort === 'self' ? [self, total] : [total, self];
  const [firsts, seconds] = [first.weights(), second.weights()];
  ids.sort((a, b) => firsts[b] - firsts[a] || seconds[b] - seconds[a]);
  if (!data.isDiff) return ids;
  const growths = new Float64Array(total.size);
  for (const id of ids) growths[id] = changeOf(rows, first.pair(id), id).growth;
  return ids.sort(
    (a, b) =>
      Number(growths[b] > 0) - Number(growths[a] > 0) ||
      Math.abs(growths[b]) - Math.abs(growths[a]),
  );
}

/** @param {string} sort @param {string} title */
function sorter(sort, title) {
  const ariaPressed = String(sort === currentSort());
  return element('button', {id: `by-${sort}`, ariaPressed, onclick: () => go({sort})}, title);
}

/** @typedef {{rows: Rows, sums: FunctionSums, whole: number, selected: number}} TableView */

/** @param {TableView} view @param {number} id */
function functionRow({rows, sums, whole, selected}, id) {
  const sorted = currentSort() === 'total' ? sums.total : sums.self;
  const {before, after} = sorted.pair(id);
  const current = {id: `function-${id}`, ariaCurrent: String(id === selected)};
  const name = link({function: keyOfFunction(id)}, current, functionLabel(id));
  const row = linkedRow(
    ...figureCells(rows, sums.self.pair(id), whole, id, sorted === sums.self ? '' : 'other'),
    ...figureCells(rows, sums.total.pair(id), whole, id, sorted === sums.total ? '' : 'other'),
    ...(data.isDiff ? [before, after] : []).map((value) =>
      cell('number wide', figure(rows.column, value)),
    ),
    cell('', name),
    cell('wide', placeLabel(sums.sites[id])),
  );
  row.classList.toggle('current', id === selected);
  name.addEventListener('click', () => byId('selected').scrollIntoView({block: 'nearest'}));
  return row;
}

/** How many rows are shown, afresh for each ranking. */
const pagingFor = memo((/** @type {number[]} */ _ranked) => ({count: PAGE_OF_ROWS}));

/** @param {number[]} ranked @param {TableView} view */
export function showFunctions(ranked, view) {
  const paging = pagingFor(ranked);
  const ids = ranked.slice(0, paging.count);
  if (!ids.includes(view.selected) && ranked.includes(view.selected)) ids.push(view.selected);
  const byTotal = currentSort() === 'total';
  fillTable(
    byId('functions'),
    [
      ...figureHeads(sorter('self', 'Self'), byTotal ? 'other' : ''),
      ...figureHeads(sorter('total', 'Total'), byTotal ? '' : 'other'),
      ...(data.isDiff ? ['Before', 'After'] : []).map((title) => head('number wide', title)),
      head('', sorter('name', 'Function')),
      head('where wide', 'Where'),
    ],
    ids.map((id) => functionRow(view, id)),
  );
  byId('shown').textContent = `${ids.length} of ${ranked.length}`;
  byId('other-sort').textContent = byTotal ? 'By self' : 'By total';
  byId('other-sort').onclick = () => go({sort: byTotal ? 'self' : 'total'});
  byId('more').hidden = ids.length === ranked.length;
  byId('more').onclick = () => {
    const next = ranked[paging.count];
    paging.count *= 3;
    showFunctions(ranked, view);
    byId(`function-${next}`).focus();
  };
  const row = document.getElementById(`function-${view.selected}`)?.closest('tr');
  if (row) {
    const {offsetTop, offsetHeight} = row;
    scrollWithin(byId('functions-scroller'), offsetTop - offsetHeight, offsetTop + offsetHeight);
  }
}
