// The menus that narrow the samples. Each ranks its choices by their cost in the type that is shown.
/** @import {Column, Facet} from './data.js' */
/** @import {Scope} from './scope.js' */
import {go, setting} from './address.js';
import {data} from './data.js';
import {byId, element, fill, link} from './dom.js';
import {facets, nameOfChoice, narrows, parameterOf} from './facets.js';
import {changeOf, figure, growthText} from './figures.js';
import {shortName} from './names.js';
import {sumOf} from './sums.js';
import {Tally} from './tally.js';

/** A choice beyond these can still be typed into the address. */
const MOST_CHOICES = 1000;

/** @typedef {{name: string, choice: number, weight: number, total: string}} Choice */

/** Parts are never added up, so a choice that is in several has its largest.
 * @param {Scope} scope @param {Column} column @param {Facet} facet @returns {Choice[]} */
function rankChoices(scope, column, facet) {
  const choices = facet.choices.map((_, choice) => ({
    name: nameOfChoice(facet, choice),
    choice,
    weight: 0,
    total: '0',
  }));
  const isChosen = scope.chosen.some((one) => one.facet === facet);
  for (const rows of isChosen ? scope.select(column, facet) : scope.partsOf(column)) {
    const tally = new Tally(rows, choices.length);
    for (let row = 0; row < rows.count; row++) tally.add(facet.bySample[rows.samples[row]], row);
    for (const key of tally.keys().filter((one) => tally.weight(one) > choices[one].weight)) {
      const pair = tally.pair(key);
      choices[key].weight = tally.weight(key);
      choices[key].total = data.isDiff
        ? growthText(column, changeOf(rows, pair))
        : figure(column, pair.after);
    }
  }
  return choices.sort((a, b) => b.weight - a.weight);
}

/** @param {string} parameter @param {string} title */
function menuFor(parameter, title) {
  const menu = element('select', {id: `menu-${parameter}`, ariaLabel: title, autocomplete: 'off'});
  menu.onchange = () => go({[parameter]: menu.value});
  byId('menus').append(menu);
  return menu;
}

const facetMenus = facets.map((facet) => menuFor(parameterOf(facet), facet.key));
const partMenu = menuFor('part', 'Process, shown on its own');

/** @param {Scope} scope @param {Column} column @param {Facet} facet @param {HTMLSelectElement} menu */
function showFacet(scope, column, facet, menu) {
  const chosen = setting(parameterOf(facet));
  const choices = narrows(facet, column) ? rankChoices(scope, column, facet) : [];
  const listed = choices.filter(({weight}) => weight).slice(0, MOST_CHOICES);
  const options = listed.map(({name, total}) => new Option(`${name}: ${total}`, name));
  if (chosen && !listed.some(({name}) => name === chosen)) options.push(new Option(chosen, chosen));
  fill(menu, new Option(`Any ${facet.key.replace('_', ' ')}`, ''), ...options);
  menu.value = chosen;
  menu.hidden = !chosen && listed.length < 2 && menu !== document.activeElement;
  menu.classList.toggle('chosen', chosen !== '');
}

/** @param {Scope} scope @param {Column} column */
function showParts(scope, column) {
  const parts = scope.partsOf(column);
  const options = parts.map(
    (rows) => new Option(`${rows.part.name}: ${figure(column, sumOf(rows).after)}`, rows.part.name),
  );
  fill(partMenu, ...options);
  partMenu.value = scope.rowsOf(column).part.name;
  partMenu.hidden = parts.length < 2;
}

/** @param {Scope} scope @param {Column | null} current null for the lock table */
export function showFilters(scope, current) {
  const column = current ?? data.columns[data.roleColumns[1]];
  facets.forEach((facet, i) => showFacet(scope, column, facet, facetMenus[i]));
  showParts(scope, column);
  if (!current) document.getElementById('menu-lock')?.toggleAttribute('hidden', true);
  const properties = {id: 'unfocus', className: 'chip', title: 'Show all stacks again'};
  fill(
    byId('focus'),
    scope.focus > 0 &&
      link({focus: ''}, properties, `Through ${shortName(scope.focus).slice(-60)} ×`),
  );
}
