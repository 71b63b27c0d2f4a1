// A function's lines with their figures, and their text if the page was made with --source.
/** @import {Pair} from './data.js' */
/** @import {Rows} from './scope.js' */
/** @import {LineSums} from './sums.js' */
import {cell, head} from './cells.js';
import {data} from './data.js';
import {byId, element, fill, scrollWithin} from './dom.js';
import {figure} from './figures.js';
import {fileName} from './names.js';

/** @param {Pair} pair */
const sizeOf = ({after}) => Math.abs(after);

/** @param {Rows} rows @param {Pair | undefined} pair */
function lineFigure(rows, pair) {
  if (!pair || !sizeOf(pair)) return '';
  return figure(rows.column, pair.after);
}

/** @param {Rows} rows @param {number} id @param {LineSums[]} lines of one file
 * @param {number} largest */
function listing(rows, id, lines, largest) {
  const {file} = lines[0];
  const source = data.sources?.find((one) => one.id === id && one.file === file);
  const texts = new Map(source?.lines);
  const costs = new Map(lines.map((sums) => [sums.line, sums]));
  const numbers = new Set([...costs.keys(), ...texts.keys()]);
  const body = Array.from(numbers)
    .sort((a, b) => a - b)
    .map((line, i, all) => {
      const sums = costs.get(line);
      const row = element(
        'tr',
        {className: texts.size && i && all[i - 1] < line - 1 ? 'after-gap' : ''},
        cell('number', lineFigure(rows, sums?.self)),
        cell('number', lineFigure(rows, sums?.total)),
        cell('number faint', String(line)),
        cell('code', texts.get(line)),
      );
      const heat = sums ? sizeOf(sums.total) / largest : 0;
      row.style.setProperty('--heat', String(heat));
      row.classList.toggle('hottest', heat === 1);
      return row;
    });
  const heads = ['Self', 'Total', 'Line'].map((title) => head('number', title));
  return element(
    'table',
    {},
    source?.problem && element('caption', {}, `${fileName(file)} ${source.problem}`),
    element('thead', {}, element('tr', {}, ...heads, head('', fileName(file)))),
    element('tbody', {}, ...body),
  );
}

/** @param {Rows} rows @param {number} id a function @param {LineSums[]} all */
export function showLines(rows, id, all) {
  const lines = all.filter(({line}) => line > 0).sort((a, b) => sizeOf(b.total) - sizeOf(a.total));
  const files = Array.from(new Set(lines.map(({file}) => file)));
  const box = byId('lines');
  const inFile = (/** @type {number} */ file) => lines.filter((sums) => sums.file === file);
  fill(box, ...files.map((file) => listing(rows, id, inFile(file), sizeOf(lines[0].total))));
  box.hidden = !lines.length;
  byId('no-source').hidden = !lines.length || Boolean(data.sources);
  const hottest = box.querySelector('.hottest');
  if (hottest instanceof HTMLElement) {
    const top =
      hottest.getBoundingClientRect().top - box.getBoundingClientRect().top + box.scrollTop;
    scrollWithin(box, top, top + hottest.offsetHeight);
  }
}
