// Numbers as people read them, in step with units.c.
/** @import {Unit} from './data.js' */

/** @type {Record<Unit, [suffix: string, size: number, limit: number][]>} */
const STEPS = {
  count: [
    ['', 1, 9999.5],
    [' k', 1e3, 999.5],
    [' M', 1e6, 999.5],
    [' G', 1e9, 999.5],
    [' T', 1e12, Infinity],
  ],
  time: [
    [' ns', 1, 999.5],
    [' µs', 1e3, 999.5],
    [' ms', 1e6, 999.5],
    [' s', 1e9, 999.5],
    [' min', 60e9, 599.5],
    [' h', 3600e9, Infinity],
  ],
  bytes: [
    [' B', 1, 1023.5],
    [' KiB', 2 ** 10, 1023.5],
    [' MiB', 2 ** 20, 1023.5],
    [' GiB', 2 ** 30, 1023.5],
    [' TiB', 2 ** 40, 1023.5],
    [' PiB', 2 ** 50, Infinity],
  ],
};

/** Halves round away from zero, which toFixed does not promise.
 * @param {number} value @param {number} places */
const decimal = (value, places) =>
  ((Math.sign(value) * Math.round(Math.abs(value) * 10 ** places)) / 10 ** places).toFixed(places);

/** @param {number} value @param {Unit} unit @returns {string} */
export function amount(value, unit) {
  if (unit === 'count' && Math.abs(value) < 99.95 && !Number.isInteger(value))
    return value.toPrecision(3);
  for (const [suffix, size, limit] of STEPS[unit]) {
    const scaled = Math.abs(value / size);
    const places = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
    if (value && scaled < limit) return decimal(value / size, places) + suffix;
  }
  return '0';
}

/** @param {number} part @param {number} whole @returns {string} */
export function percent(part, whole) {
  const value = (100 * part) / Math.abs(whole);
  return whole ? `${decimal(value, Math.abs(value) < 99.95 ? 1 : 0)}%` : '-';
}
