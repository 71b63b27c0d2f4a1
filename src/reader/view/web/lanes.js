// What the timeline shows: for each lane, a height for each slice of time.
/** @import {Column, Timeline} from './data.js' */
/** @import {Scope} from './scope.js' */
import {LOCKS_HUE, hueOf} from './colours.js';
import {data} from './data.js';
import {facets, nameOfChoice} from './facets.js';
import {figure} from './figures.js';
import {amount} from './format.js';
import {eachMoment, timedColumns} from './moments.js';

/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {string} [total] said in place of the greatest height
 * @property {Record<string, string>} view what a click on its title leads to
 * @property {number} hue
 * @property {Float64Array} heights
 * @property {number} top the height that fills the lane
 * @property {(height: number) => string} describe
 */

export const threadFacet = facets.find(({key}) => key === 'thread');

/** By sample, whether it is a wait for a lock rather than for work. */
const isContended = new Uint8Array(data.sampleCount);
for (let i = 0; i < data.waits.length; i += 5)
  isContended[data.waits[i]] = Number(data.locks[data.waits[i + 1]].contended);

/** @param {Float64Array} heights */
const highest = (heights) => heights.reduce((a, b) => Math.max(a, b), 0);

/** Time in each second is a number of threads. @param {Column} column @param {number} rate */
function describeRate({unit, topic}, rate) {
  if (unit !== 'time') return `${amount(rate, unit)}/s`;
  return `${(rate / 1e9).toFixed(rate < 1e10 ? 2 : 0)} ${topic === 'cpu' ? 'cores' : 'threads'}`;
}

/**
 * @param {Timeline} timeline @param {number} slices @param {Column} column
 * @param {(sample: number) => boolean} passes
 * @returns {Omit<Lane, 'title' | 'view'>} with amounts per second
 */
function rates({duration}, slices, column, passes) {
  const heights = new Float64Array(slices);
  const length = duration / slices;
  const sliceAt = (/** @type {number} */ time) =>
    Math.min(Math.max(Math.floor(time / length), 0), slices - 1);
  eachMoment(column, (sample, from, until, value) => {
    if (!passes(sample)) return;
    for (let slice = sliceAt(from), last = sliceAt(until); slice <= last; slice++) {
      const overlap = Math.min(until, (slice + 1) * length) - Math.max(from, slice * length);
      const share = until > from ? Math.max(overlap, 0) / (until - from) : 1;
      heights[slice] += (value * share * column.scale * 1e9) / length;
    }
  });
  const describe = (/** @type {number} */ rate) => describeRate(column, rate);
  return {hue: hueOf(column), heights, top: highest(heights), describe};
}

/** @param {Timeline} timeline @param {number} slices @returns {Lane} */
function residentLane({duration, resident}, slices) {
  const heights = new Float64Array(slices);
  for (let slice = 0, i = 0, size = 0; slice < slices; slice++) {
    heights[slice] = size;
    for (; i < resident.length && resident[i] <= ((slice + 1) * duration) / slices; i += 2)
      heights[slice] = Math.max(heights[slice], (size = resident[i + 1]));
  }
  const column = data.columns.find(({topic}) => topic === 'resident');
  return {
    title: 'Resident',
    view: column ? {type: column.name} : {},
    hue: 188,
    heights,
    top: highest(heights),
    describe: (size) => amount(size, 'bytes'),
  };
}

/** @param {Timeline} timeline @param {number} slices @param {Scope} scope @returns {Lane[]} */
export function overallLanes(timeline, slices, scope) {
  const timed = Array.from(timedColumns).filter(({isCount}) => !isCount);
  const lanes = ['cpu', 'allocated']
    .flatMap((topic) => timed.filter((column) => column.topic === topic).slice(0, 1))
    .map((column) => ({
      title: column.title,
      view: {type: column.name},
      ...rates(timeline, slices, column, scope.filterFor(column)),
    }));
  const waiting = data.columns[data.roleColumns[1]];
  if (data.waits.length && timed.includes(waiting)) {
    const passes = scope.filterFor(waiting);
    const waits = (/** @type {number} */ contended) =>
      rates(timeline, slices, waiting, (one) => isContended[one] === contended && passes(one));
    const kinds = [
      {title: 'Other waits', view: {type: waiting.name}, ...waits(0)},
      {title: 'Lock waits', view: {type: 'locks'}, ...waits(1), hue: LOCKS_HUE},
    ];
    lanes.push(
      ...[1, 0]
        .filter((kind) => data.locks.some(({contended}) => +contended === kind))
        .map((kind) => kinds[kind]),
    );
  }
  return timeline.resident.length ? [...lanes, residentLane(timeline, slices)] : lanes;
}

/**
 * @param {Timeline} timeline @param {number} slices @param {Scope} scope @param {Column} column
 * @param {number} most
 * @returns {Lane[]} for the threads with the most of that type, all to one scale
 */
export function threadLanes(timeline, slices, scope, column, most) {
  if (!threadFacet) return [];
  const passes = scope.filterFor(column, threadFacet);
  const {choices, bySample} = threadFacet;
  const totals = new Float64Array(choices.length);
  // As the menu has them: exact for the whole run, and narrowed by a range.
  const shown = new Float64Array(choices.length);
  for (const {count, samples, values} of scope.select(column, threadFacet))
    for (let row = 0; row < count; row++) shown[bySample[samples[row]]] += values[row];
  eachMoment(column, (sample, _from, _until, value) => {
    if (passes(sample)) totals[bySample[sample]] += value;
  });
  const lanes = Array.from(totals.keys())
    .filter((choice) => totals[choice])
    .sort((a, b) => totals[b] - totals[a])
    .slice(0, most)
    .map((choice) => ({
      title: nameOfChoice(threadFacet, choice),
      // One thread's greatest height is mostly the luck of sampling.
      total: figure(column, shown[choice]),
      view: {thread: nameOfChoice(threadFacet, choice)},
      ...rates(timeline, slices, column, (one) => bySample[one] === choice && passes(one)),
    }));
  const top = lanes.reduce((all, lane) => Math.max(all, lane.top), 0);
  return lanes.map((lane) => ({...lane, top}));
}
