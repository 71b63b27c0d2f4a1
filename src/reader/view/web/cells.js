// The cells that the page's tables share.
/** @import {Pair} from './data.js' */
/** @import {Child} from './dom.js' */
/** @import {Rows} from './scope.js' */
import {data} from './data.js';
import {element, fill, makeOneStop, span} from './dom.js';
import {changeOf, figure, growthText, marginText, toneOf} from './figures.js';
import {percent} from './format.js';
import {distinctions, fullName, placeOf, shortName} from './names.js';

/** @param {string} className @param {Child[]} children */
export const cell = (className, ...children) => element('td', {className}, ...children);

/** @param {string} className @param {Child[]} children */
export const head = (className, ...children) => element('th', {className}, ...children);

/** The end of a name or a place says the most, so the start is what a narrow cell cuts.
 * @param {string} className @param {string} text @param {string} title */
export const keepingEnd = (className, text, title) =>
  element('span', {className: `${className} keep-end`, title}, element('bdi', {}, text));

/** @param {number} id @param {string} [text] @returns {HTMLElement} */
export function functionLabel(id, text = shortName(id)) {
  const distinction = distinctions.get(id)?.slice(0, 200);
  const name = keepingEnd('short', text.slice(-300), fullName(id).slice(0, 2000));
  return span('function', name, distinction && span('distinction', distinction));
}

/** @param {number} site @returns {HTMLElement} */
export const placeLabel = (site) => keepingEnd('place', placeOf(site), placeOf(site));

/** @param {number} part @param {number} whole @param {string} [className] */
export function shareCell(part, whole, className = '') {
  const made = cell(`number share ${className}`, percent(part, whole));
  made.style.setProperty('--share', whole ? percent(Math.abs(part), whole) : '0%');
  return made;
}

/**
 * Two cells: a figure and its share, or in a comparison the change and its error.
 * @param {Rows} rows @param {Pair} pair @param {number} whole @param {number} id the function
 * @param {string} [className]
 */
export function figureCells(rows, pair, whole, id, className = '') {
  const {column} = rows;
  if (!data.isDiff)
    return [
      cell(`number ${className}`, figure(column, pair.after)),
      shareCell(pair.after, whole, className),
    ];
  const change = changeOf(rows, pair, id);
  return [
    cell(`number ${toneOf(change)} ${className}`, growthText(column, change)),
    cell(`number faint ${className}`, marginText(column, change)),
  ];
}

/** The heads of those two. @param {Child} title @param {string} [className] */
export const figureHeads = (title, className = '') => [
  head(`number ${className}`, title),
  data.isDiff ? head(`number ${className}`, 'Error') : head(`number share ${className}`, '%'),
];

/** A click anywhere in a row is a click on its first link. @param {HTMLElement[]} cells */
export function linkedRow(...cells) {
  const row = element('tr', {className: 'linked'}, ...cells);
  row.onclick = ({target}) => {
    if (target instanceof Element && !target.closest('a')) row.querySelector('a')?.click();
  };
  return row;
}

/** @param {HTMLElement} table @param {HTMLElement[]} heads @param {HTMLElement[]} rows */
export function fillTable(table, heads, rows) {
  const body = element('tbody', {}, ...rows);
  fill(table, element('thead', {}, element('tr', {}, ...heads)), body);
  table.classList.toggle('empty', !rows.length);
  makeOneStop(body);
}
