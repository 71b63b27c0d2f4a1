// The labels by which samples can be narrowed: process, thread, lock and the user's own.
/** @import {Column, Facet, Lock} from './data.js' */
import {data} from './data.js';
import {briefName} from './names.js';
import {functionOf} from './stacks.js';

/** An address says little, and some locks have no name, so those also say where they are used.
 * @param {Lock} lock @returns {string} */
function describeLock({name, kind, contended, site}) {
  const place = ` in ${briefName(functionOf(site)).slice(0, 100)}`;
  if (name) return name + (name.startsWith('0x') ? place : '');
  return (contended ? kind || 'lock' : `${kind} wait`.trim()) + place;
}

/** Each of data.locks as a choice of the `lock` facet. No two are alike. */
export const lockNames = (() => {
  /** @type {Map<string, number>} */
  const uses = new Map();
  return data.locks.map(describeLock).map((name) => {
    const count = (uses.get(name) ?? 0) + 1;
    uses.set(name, count);
    return count > 1 ? `${name} (${count})` : name;
  });
})();

/** The lock table tells more locks apart than the label does, so its rows are the choices.
 * @param {Facet | undefined} label @returns {Facet} */
function lockFacet(label) {
  const choices = [...lockNames, ''];
  const byName = new Map(data.locks.map(({name}, lock) => [name, lock]));
  byName.set('', lockNames.length);
  const ofLabel = (label?.choices ?? ['']).map(
    (name) => byName.get(name) ?? choices.push(name) - 1,
  );
  const bySample = Array.from(
    {length: data.sampleCount},
    (_, i) => ofLabel[label?.bySample[i] ?? 0],
  );
  for (let i = 0; i < data.waits.length; i += 5) bySample[data.waits[i]] = data.waits[i + 1];
  return {key: 'lock', narrowsAll: false, choices, bySample};
}

/** @type {Facet[]} */
export const facets = data.locks.length
  ? [
      ...data.facets.filter(({key}) => key !== 'lock'),
      lockFacet(data.facets.find(({key}) => key === 'lock')),
    ]
  : data.facets;

/** @param {Facet} facet @returns {string} its name in the address */
export const parameterOf = ({key}) =>
  ['role', 'process', 'thread', 'thread_name', 'lock'].includes(key) ? key : `label.${key}`;

/** @param {Facet} facet @param {number} choice @returns {string} */
export const nameOfChoice = ({choices}, choice) => choices[choice] || '[none]';

/** @param {Facet} facet @param {Column} column */
function labelsAny({choices, bySample}, {parts}) {
  return parts.some(({rows}) => rows.some((sample, i) => i % 3 === 0 && choices[bySample[sample]]));
}

/** A lock says nothing about CPU time, so choosing one leaves that type whole. Nor can a waker's
 * sample be given to one row of the lock table. Users' own labels narrow every type, as --label does. */
const narrowed = new Map(
  facets.map((facet) => [
    facet,
    data.columns.filter(
      (column) =>
        facet.narrowsAll ||
        (labelsAny(facet, column) && !(facet.key === 'lock' && column.topic === 'waking')),
    ),
  ]),
);

/** @param {Facet} facet @param {Column} column */
export const narrows = (facet, column) => narrowed.get(facet)?.includes(column) ?? false;
