// The cards at the top. They are of the whole profile, so their links clear every filter.
/** @import {Changes} from './address.js' */
/** @import {Finding, FindingRow, Spell} from './data.js' */
import {functionLabel, placeLabel} from './cells.js';
import {LOCKS_HUE, hueOf} from './colours.js';
import {data} from './data.js';
import {byId, element, fill, link, makeOneStop, span} from './dom.js';
import {facets, parameterOf} from './facets.js';
import {amount} from './format.js';
import {briefName, keyOfFunction, placeOf} from './names.js';
import {functionOf, lineOf} from './stacks.js';
import {stacksOfLock} from './waits.js';

/** In characters. A name matters more than its place. */
const ROW_LENGTH = data.isDiff || data.findings.filter(({tone}) => !tone).length < 5 ? 32 : 22;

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
  const name = briefName(functionOf(site), ROW_LENGTH);
  const hasRoom = lineOf(site) > 0 && (text || (name + placeOf(site)).length <= ROW_LENGTH);
  const tone = error === undefined ? '' : figure.startsWith('+') ? 'bad' : 'good';
  return link(
    {...view, thread, ...(lock === undefined ? own : stacksOfLock(lock, role, site))},
    {className: 'party'},
    span(`number ${tone}`, figure),
    text && element('span', {className: 'text', title: text}, text),
    site > 0 && functionLabel(functionOf(site), name),
    !site &&
      lock !== undefined &&
      span('function', span('short', data.locks[lock].name || data.locks[lock].kind || 'lock')),
    error ? span('place', error) : hasRoom && placeLabel(site),
  );
}

/** On a small screen the cards fill the window, and a click would seem to do nothing. */
function revealStacks() {
  const types = byId('types');
  if (types.getBoundingClientRect().top > innerHeight * 0.6) types.scrollIntoView();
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
  for (const one of card.children) one.addEventListener('click', revealStacks);
  makeOneStop(card);
  return card;
}

/** It is about a time, so it stands on the timeline. @param {Spell} spell */
function spellLink({isStall, column: position, amount: size, site, from, until}) {
  const column = data.columns[position];
  const id = functionOf(site);
  const range = {from: `${from / 1e9}s`, until: `${until / 1e9}s`};
  return link(
    {...UNFILTERED, ...range, type: column.name, function: keyOfFunction(id)},
    {},
    element('b', {}, isStall ? 'Stall' : 'Burst'),
    ` ${column.title} ${amount(size * column.scale, column.unit)} after ${amount(from, 'time')}, mostly in `,
    element('code', {}, briefName(id).slice(0, 100)),
  );
}

export function showFindings() {
  fill(byId('spell'), data.timeline?.spell && spellLink(data.timeline.spell));
  const cards = data.findings.map(findingCard);
  if (data.isDiff && !cards.length)
    cards.push(element('article', {}, element('b', {}, 'Nothing changed by more than its error')));
  fill(byId('findings'), ...cards);
  byId('findings').hidden = !cards.length;
}
