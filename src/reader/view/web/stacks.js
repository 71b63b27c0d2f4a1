// Every sample's stack, laid flat and root first. Sums and graphs are made by scanning these.
import {data} from './data.js';

/** @param {number} site */
export const functionOf = (site) => data.sites[3 * site] >> 1;
/** @param {number} site */
export const isInlined = (site) => (data.sites[3 * site] & 1) === 1;
/** @param {number} site */
export const fileOf = (site) => data.sites[3 * site + 1];
/** @param {number} site */
export const lineOf = (site) => data.sites[3 * site + 2];

export const siteCount = data.sites.length / 3;

function unpackStacks() {
  const {branches, sampleCount} = data;
  const starts = new Int32Array(sampleCount);
  const ends = new Int32Array(sampleCount);
  /** By node: where the first stack through it starts, and how deep the node is. */
  const homes = new Int32Array(branches.length + 1);
  const depths = new Int32Array(branches.length + 1);
  let size = 0;
  for (let sample = 0, at = 0, node = 1; sample < sampleCount; sample++) {
    const parent = branches[at];
    const count = branches[at + 1];
    starts[sample] = count ? size : homes[parent];
    ends[sample] = starts[sample] + depths[parent] + count;
    size = Math.max(size, ends[sample]);
    for (let i = 1; i <= count; i++, node++) {
      homes[node] = starts[sample];
      depths[node] = depths[parent] + i;
    }
    at += 2 + count;
  }
  const sites = new Int32Array(size);
  for (let sample = 0, at = 0; sample < sampleCount; sample++) {
    const parent = branches[at++];
    const count = branches[at++];
    if (count) sites.copyWithin(starts[sample], homes[parent], homes[parent] + depths[parent]);
    for (let i = ends[sample] - count; i < ends[sample]; i++) sites[i] = branches[at++];
  }
  const functions = new Int32Array(size);
  for (let i = 0; i < size; i++) functions[i] = functionOf(sites[i]);
  data.branches = [];
  return {starts, ends, sites, functions};
}

/** A sample's frames are the positions from starts[sample] up to ends[sample]. */
export const stacks = unpackStacks();

/** @param {number} id @param {number} at @param {number} end
 * @returns {number} the function's first frame from `at` on, or else `end` */
export function nextFrame(id, at, end) {
  const {functions} = stacks;
  while (at < end && functions[at] !== id) at++;
  return at;
}

/** @param {number} id @returns {Uint8Array} by sample, whether the function is in its stack */
export function samplesThrough(id) {
  const {starts, ends} = stacks;
  const found = new Uint8Array(data.sampleCount);
  for (let sample = 0; sample < found.length; sample++)
    found[sample] = nextFrame(id, starts[sample], ends[sample]) < ends[sample] ? 1 : 0;
  return found;
}
