// One function: who calls it, what it calls, and its lines.
/** @import {Rows} from './scope.js' */
/** @import {FunctionSums} from './sums.js' */
/** @import {Tally} from './tally.js' */
import {cell, figureCells, figureHeads, fillTable, functionLabel, head} from './cells.js';
import {linkedRow} from './cells.js';
import {data} from './data.js';
import {byId, fill, link} from './dom.js';
import {describe} from './figures.js';
import {showLines} from './lines.js';
import {fullName, keyOfFunction, libraryOf} from './names.js';
import {sumAround} from './sums.js';

const MOST_NEIGHBOURS = 100;

/** @param {string} table @param {string} title @param {Rows} rows @param {Tally} tally
 * @param {number} whole */
function showNeighbours(table, title, rows, tally, whole) {
  const ids = tally.keys().sort((a, b) => tally.weight(b) - tally.weight(a));
  const cut = ids.length > MOST_NEIGHBOURS ? ` (${MOST_NEIGHBOURS} of ${ids.length})` : '';
  fillTable(
    byId(table),
    [...figureHeads('Total'), head('', title + cut)],
    ids
      .slice(0, MOST_NEIGHBOURS)
      .map((id) =>
        linkedRow(
          ...figureCells(rows, tally.pair(id), whole, id),
          cell('', link({function: keyOfFunction(id)}, {}, functionLabel(id))),
        ),
      ),
  );
}

/** @param {Rows} rows @param {FunctionSums} sums @param {number} id or 0 @param {number} whole */
export function showDetail(rows, sums, id, whole) {
  byId('detail').hidden = !id;
  if (!id) return;
  const total = sums.total.pair(id);
  const {callers, callees, lines} = sumAround(rows, id);
  byId('selected').textContent = fullName(id).slice(0, 2000);
  fill(
    byId('selected-facts'),
    [`Total ${describe(rows, total, whole, id)}`, libraryOf(id)].filter(Boolean).join(' · '),
    ' · ',
    link({focus: keyOfFunction(id), zoom: ''}, {id: 'only'}, 'Only its stacks'),
  );
  showNeighbours('callers', 'Called by', rows, callers, total.after);
  showNeighbours('callees', 'Calls', rows, callees, total.after);
  showLines(rows, id, data.isDiff ? [] : lines); // two builds' lines cannot be matched
}
