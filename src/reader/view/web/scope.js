// Which samples the address leaves, and their values.
/** @import {Column, Facet, Part} from './data.js' */
/** @import {Range} from './moments.js' */
import {setting} from './address.js';
import {data} from './data.js';
import {facets, nameOfChoice, narrows, parameterOf} from './facets.js';
import {memo} from './memo.js';
import {timedColumns, valuesWithin} from './moments.js';
import {functionWithKey} from './names.js';
import {samplesThrough, stacks} from './stacks.js';

/**
 * Samples of one part of one type, in the type's own unit. Those before `firstBefore` are of the
 * only profile, or of a comparison's second.
 * @typedef {object} Rows
 * @property {Column} column
 * @property {Part} part
 * @property {number} count
 * @property {number} firstBefore
 * @property {Int32Array} samples
 * @property {Int32Array} ends where each stack ends, with or without its wrappers
 * @property {Float64Array} values
 * @property {Float64Array} variances
 * @property {boolean} isWhole nothing of the part is left out
 */

/** @type {Part} */
const NO_PART = {name: '', isNamed: false, note: '', rows: []};

/** @param {number} length @param {boolean} hasErrors */
export const roomForRows = (length, hasErrors) => ({
  count: 0,
  firstBefore: 0,
  samples: new Int32Array(length),
  ends: new Int32Array(length),
  values: new Float64Array(length),
  variances: new Float64Array(hasErrors ? length : 0),
});

/** @type {Record<string, number>} */
const NANOSECONDS_IN = {ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9, d: 86400e9};

/** @param {string} text such as 2.5, 500ms or 1h30m @returns {number} */
const nanosecondsOf = (text) =>
  Array.from(text.matchAll(/(-?[\d.]+(?:e-?\d+)?)([a-z]*)/g)).reduce(
    (sum, [, number, unit]) => sum + Math.round(Number(number) * NANOSECONDS_IN[unit || 's']),
    0,
  );

/** @returns {Range | null} */
function rangeInAddress() {
  const [from, until] = ['from', 'until'].map((name) => nanosecondsOf(setting(name)));
  const range = {from: from > 0 ? from : -Infinity, until: until > 0 ? until : Infinity};
  return data.timeline && (from > 0 || until > 0) && range.from < range.until ? range : null;
}

export class Scope {
  constructor() {
    /** A choice that the profile lacks is -1, and leaves nothing. */
    this.chosen = facets
      .map((facet) => ({facet, name: setting(parameterOf(facet))}))
      .filter(({name}) => name)
      .map(({facet, name}) => ({
        facet,
        name,
        choice: facet.choices.findIndex((_, choice) => nameOfChoice(facet, choice) === name),
      }));
    this.range = rangeInAddress();
    this.focus = functionWithKey(setting('focus'));
    this.focused = this.focus ? samplesThrough(this.focus) : null;
    this.skipsWrappers = setting('wrappers') !== 'show';
    /** @type {Map<Column, Rows[]>} */
    this.rowsByColumn = new Map();
  }

  /**
   * @param {Column} column @param {Facet} [ignored]
   * @returns {(sample: number) => boolean} all filters but the range
   */
  filterFor(column, ignored) {
    const {focused} = this;
    const active = this.chosen.filter(({facet}) => facet !== ignored && narrows(facet, column));
    return (sample) => {
      for (const {facet, choice} of active) if (facet.bySample[sample] !== choice) return false;
      return !focused || focused[sample] === 1;
    };
  }

  /** @param {Column} column @param {Facet} [ignored] @returns {Rows[]} by part */
  select(column, ignored) {
    const passes = this.filterFor(column, ignored);
    const ranged = this.range && timedColumns.has(column) ? valuesWithin(column, this.range) : null;
    return column.parts.map((part) => {
      const rows = roomForRows(part.rows.length / 3, Boolean(part.variances));
      for (let i = 0; 3 * i < part.rows.length; i++) {
        const sample = part.rows[3 * i];
        const value = ranged ? ranged[sample] : part.rows[3 * i + 1];
        if (!value || !passes(sample)) continue;
        const isBefore = sample >= data.firstBefore;
        const scale = isBefore ? (column.beforeScale ?? 1) : 1;
        const row = rows.count++;
        if (!isBefore) rows.firstBefore = rows.count;
        rows.samples[row] = sample;
        rows.ends[row] = stacks.ends[sample] - (this.skipsWrappers ? part.rows[3 * i + 2] : 0);
        rows.values[row] = value * scale;
        if (part.variances) rows.variances[row] = part.variances[i] * scale * scale;
      }
      return {...rows, column, part, isWhole: 3 * rows.count === part.rows.length};
    });
  }

  /** @param {Column} column @returns {Rows[]} the parts that have something left, or an empty one */
  partsOf(column) {
    const parts = this.rowsByColumn.get(column) ?? this.select(column).filter(({count}) => count);
    if (!parts.length) parts.push({...roomForRows(0, false), column, part: NO_PART, isWhole: true});
    this.rowsByColumn.set(column, parts);
    return parts;
  }

  /** @param {Column} column @returns {Rows} the part in the address, or else the largest */
  rowsOf(column) {
    const parts = this.partsOf(column);
    return parts.find(({part}) => part.name === setting('part')) ?? parts[0];
  }
}

const scopeFor = memo((/** @type {string} */ _settings) => new Scope());

export const currentScope = () =>
  scopeFor(
    JSON.stringify([...facets.map(parameterOf), 'from', 'until', 'focus', 'wrappers'].map(setting)),
  );
