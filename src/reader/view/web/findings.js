// The cards at the top. They are of the whole profile, so their links clear every filter.
/** @import {Changes} from './address.js' */
/** @import {Finding, FindingRow} from './data.js' */
import {functionLabel, placeLabel} from './cells.js';
import {LOCKS_HUE, hueOf} from './colours.js';
import {data} from './data.js';
import {byId, element, fill, link, makeOneStop, span} from './dom.js';
import {facets, lockNames, parameterOf} from './facets.js';
import {briefName, keyOfFunction, placeOf} from './names.js';
import {functionOf, lineOf} from './stacks.js';
import {stacksOfLock} from './waits.js';

/** In characters. A name matters more than its place. */
const ROW_LENGTH = 32;

/** @type {Changes} */
const UNFILTERED = Object.fromEntries(
  [
    ...facets.map(parameterOf),
    'from',
    'until',
    'focus',
    'function',
    'zoom',
    'search',
    'wrappers',
  ].map((name) => [name, '']),
);

/** @param {Changes} view of its card @param {FindingRow} row */
function findingRow(view, {figure, text, site, error, lock, role, thread = ''}) {
  const own = site ? {function: keyOfFunction(functionOf(site))} : null;
  const name = briefName(functionOf(site));
  const hasRoom = lineOf(site) > 0 && (text || (name + placeOf(site)).length <= ROW_LENGTH);
  const tone = error === undefined ? '' : figure.startsWith('+') ? 'bad' : 'good';
  return link(
    {...view, thread, ...(lock === undefined ? own : stacksOfLock(lock, role, site))},
    {className: 'party'},
    span(`number ${tone}`, figure),
    text && element('span', {className: 'text', title: text}, text),
    site > 0 && functionLabel(functionOf(site), name),
    !site && lock !== undefined && span('function', span('short', lockNames[lock])),
    error ? span('place', error) : hasRoom && placeLabel(site),
  );
}

/** @param {Finding} finding */
function findingCard({title, figure, note, tone, column: position, part, rows}) {
  const column = data.columns[position];
  const view = {...UNFILTERED, type: column?.name ?? 'locks', part};
  const card = element(
    'article',
    {className: tone},
    link(
      view,
      {className: 'headline'},
      element(
        'h2',
        {title: part},
        title,
        (column?.parts.length ?? 0) > 1 && span('faint', ` ${part}`),
      ),
      element('b', {}, figure),
      ' ',
      span('faint', note),
    ),
    ...rows.map((row) => findingRow(view, row)),
  );
  card.style.setProperty('--hue', String(column ? hueOf(column) : LOCKS_HUE));
  card.addEventListener('click', () => byId('types').scrollIntoView({block: 'nearest'}));
  makeOneStop(card);
  return card;
}

export function showFindings() {
  const cards = data.findings.map(findingCard);
  if (data.isDiff && !cards.length)
    cards.push(element('article', {}, element('b', {}, 'Nothing changed by more than its error')));
  fill(byId('findings'), ...cards);
  byId('findings').hidden = !cards.length;
}
