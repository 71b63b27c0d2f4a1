// The profile that is inside the page, as html.c and its neighbours write it.

/**
 * @typedef {'count' | 'time' | 'bytes'} Unit
 *
 * @typedef {object} Column A sample type.
 * @property {string} name
 * @property {string} title
 * @property {'cpu' | 'allocated' | 'resident' | 'waking' | ''} topic
 * @property {Unit} unit
 * @property {number} scale to nanoseconds or bytes
 * @property {number} hue
 * @property {number} span
 * @property {number} order
 * @property {number} countColumn the objects or events behind it, or -1
 * @property {boolean} isCount it is another's countColumn
 * @property {boolean} isMain
 * @property {boolean} hasWrappers
 * @property {boolean} comesInBursts unlike a wait, which is even over its time
 * @property {boolean} goesUnsaid it is empty, and that is no news
 * @property {number} [beforeScale] in a comparison, what the values before are multiplied by
 * @property {number} [seconds] in a comparison of rates, what figures are divided by
 * @property {Part[]} parts several for the gauges of ended processes, which are never added up
 *
 * @typedef {object} Part
 * @property {string} name
 * @property {boolean} isNamed
 * @property {string} note what the stacks do not say, such as the size at the peak
 * @property {number[]} rows in threes: sample, value, wrappers at the leaf
 * @property {number[]} [variances] by row, in a comparison that knows its errors
 * @property {Chance} [chance]
 *
 * @typedef {{before: number, after: number, beforeVariance: number, afterVariance: number}} Pair
 *   One figure. Outside a comparison it has only `after`.
 *
 * @typedef {object} Chance As struct wp_chance.
 * @property {Pair} whole
 * @property {number} wholeMargin
 * @property {number} leastMargin
 * @property {number} weightRatio
 * @property {number} tables
 * @property {boolean} drifts
 * @property {boolean} isNormalized
 * @property {boolean} isNested
 *
 * @typedef {{key: string, narrowsAll: boolean, choices: string[], bySample: number[]}} Facet
 * @typedef {{name: string, kind: string, contended: boolean, site: number}} Lock
 *
 * @typedef {object} FindingRow
 * @property {string} figure
 * @property {string} text
 * @property {number} site or 0
 * @property {string} [error]
 * @property {number} [lock]
 * @property {number} [role]
 * @property {string} [thread]
 *
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} figure
 * @property {string} note
 * @property {'bad' | 'good' | ''} tone
 * @property {number} column or -1 for the lock table
 * @property {string} part
 * @property {FindingRow[]} rows
 *
 * @typedef {object} Timeline Times are in nanoseconds since the profile's start.
 * @property {number} duration
 * @property {number[]} moments in fives: sample, column, from, until, value
 * @property {number[]} resident in twos: time, bytes
 * @property {Spell} [spell] the stretch that differs most from the rest
 *
 * @typedef {{isStall: boolean, column: number, amount: number, site: number, from: number,
 *            until: number}} Spell
 *
 * @typedef {{id: number, file: number, problem: string, lines: [number, string][]}} Source
 *   One function in one file. A problem continues a sentence that starts with the file's name.
 *
 * @typedef {object} Data
 * @property {string[]} about
 * @property {string[]} warnings
 * @property {string} sort
 * @property {boolean} reversed
 * @property {boolean} isDiff
 * @property {number} sampleCount
 * @property {number} firstBefore the samples from here on are those of a comparison's first profile
 * @property {[forms: string[], short: string, library: string, shade: number, isGroup: number][]}
 *   functions
 * @property {number[]} sites in threes: function * 2 + inlined, file, line
 * @property {[file: number, name: string][]} files
 * @property {number[]} branches for each sample: a node, how many sites follow it, and those
 * @property {Column[]} columns
 * @property {Facet[]} facets
 * @property {boolean} hasWaits
 * @property {boolean} waitsAreTimed
 * @property {number[]} roleColumns by role: holders, waiters, those who may be either, and wakers
 * @property {Lock[]} locks
 * @property {number[]} waits in fives: sample, lock, role, site, and its share of the sample in
 *   millionths
 * @property {Finding[]} findings
 * @property {Timeline} [timeline]
 * @property {Source[]} [sources]
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
