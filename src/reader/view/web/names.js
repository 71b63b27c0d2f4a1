// Names on frames and in searches. The flame graph and the HTML report both use this.
'use strict';

/**
 * The most telling part of a name that fits, as wp_put_frame_label chooses it.
 * @param {string} name
 * @param {string} short the name without parameters or template arguments, or ''
 * @param {number} cells
 * @returns {string}
 */
function fitName(name, short, cells) {
  if (cells < 4) return '';
  if (name.length <= cells) return name;
  let rest = short || name;
  while (rest.length > cells) {
    const prefix = /^.*?::(?=.)/.exec(rest) || /^.*?\/(?=.)/.exec(rest);
    if (!prefix) return rest.slice(0, Math.floor(cells) - 2) + '..';
    rest = rest.slice(prefix[0].length);
  }
  return rest;
}

/**
 * Matches names that contain the query or that it matches as a regular expression, in any case.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcherFor(query) {
  const lower = query.toLowerCase();
  /** @type {RegExp | null} */
  let pattern = null;
  try {
    pattern = new RegExp(query, 'i');
  } catch {
    // "operator()(" is a fair thing to look for.
  }
  return (name) =>
    query !== '' && (name.toLowerCase().includes(lower) || Boolean(pattern?.test(name)));
}
