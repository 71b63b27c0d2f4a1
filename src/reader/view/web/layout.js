// The boxes of the flame graph. Only those wide enough to see are made, by dividing the rows level
// by level, so there is no tree of the whole profile to build.
/** @import {Pair} from './data.js' */
/** @import {Rows} from './scope.js' */
import {data} from './data.js';
import {fullName} from './names.js';
import {isInlined, stacks} from './stacks.js';
import {Tally} from './tally.js';
import {frameAt} from './zoom.js';

/**
 * @typedef {object} Box
 * @property {number} id its function; 0 for the root, and -1 for those too narrow to draw
 * @property {number} x in pixels
 * @property {number} width
 * @property {number} level its row on the screen
 * @property {number} depth how many functions its path has
 * @property {Pair | null} pair null above the zoomed box, whose other stacks are not in view
 * @property {boolean} inlined
 * @property {Box | null} parent
 * @property {Box[]} children
 */

/** Browsers limit the size of a canvas. Zooming leads further down. */
const MOST_LEVELS = 300;
const MOST_ANCESTORS = 5;
const NARROWEST = 1.5;

/** @param {number[]} path @param {number} width @returns {Box[]} the root, and the path's end */
function ancestorBoxes(path, width) {
  const depths = [...path.keys(), path.length].filter(
    (depth) => !depth || depth > path.length - MOST_ANCESTORS,
  );
  /** @type {Box[]} */
  const boxes = [];
  for (const [level, depth] of depths.entries()) {
    const id = depth ? path[depth - 1] : 0;
    const parent = boxes[level - 1] ?? null;
    boxes.push({id, x: 0, width, level, depth, pair: null, inlined: false, parent, children: []});
    parent?.children.push(boxes[level]);
  }
  return boxes;
}

class Divider {
  /** @param {Rows} rows @param {boolean} reversed @param {number} width */
  constructor(rows, reversed, width) {
    this.rows = rows;
    this.reversed = reversed;
    this.tally = new Tally(rows, data.functions.length);
    /** Rows, arranged so that each box has a stretch of them. Losses cannot be drawn. */
    const order = new Int32Array(rows.count);
    let count = 0;
    for (let row = 0; row < rows.count; row++) {
      if (rows.values[row] < 0) continue;
      order[count++] = row;
      this.tally.add(0, row);
    }
    this.order = order.subarray(0, count);
    this.spare = new Int32Array(rows.count);
    this.ids = new Int32Array(rows.count);
    /** By function: how many rows it has, and then where the next of them goes. */
    this.slots = new Int32Array(data.functions.length);
    this.called = new Uint8Array(data.functions.length);
    this.whole = this.tally.pair(0);
    this.scale = width / this.tally.weight(0);
    this.tally.clear(0);
  }

  /** @param {number} depth @param {number} first @param {number} end @returns {number[]} callees */
  count(depth, first, end) {
    const {rows, order, ids, slots, tally, reversed, called} = this;
    const found = [];
    for (let i = first; i < end; i++) {
      const at = frameAt(rows, order[i], depth, reversed);
      const id = (ids[i] = at < 0 ? 0 : stacks.functions[at]);
      if (!id) continue;
      if (!slots[id]++) found.push(id);
      if (!called[id] && !isInlined(stacks.sites[at])) called[id] = 1;
      tally.add(id, order[i]);
    }
    return found;
  }

  /** Moves each row to its function's slot, which is before `kept`, or adds it to the narrow ones.
   * @param {number} first @param {number} kept @param {number} end */
  arrange(first, kept, end) {
    const {order, spare, ids, slots, tally} = this;
    for (let i = first; i < end; i++) {
      if (!ids[i]) continue;
      if (slots[ids[i]] < 0) tally.add(0, order[i]);
      else spare[slots[ids[i]]++] = order[i];
    }
    order.set(spare.subarray(first, kept), first);
  }

  /** Gives a box its children. @param {Box} box @param {number} first @param {number} end
   * @returns {[Box, number, number][]} each with its stretch of rows */
  divide(box, first, end) {
    const {slots, tally, scale} = this;
    const found = this.count(box.depth, first, end);
    const wide = found.filter((id) => tally.weight(id) * scale >= NARROWEST);
    wide.sort((a, b) => (fullName(a) < fullName(b) ? -1 : 1));
    /** @type {[Box, number, number][]} */
    const stretches = [];
    let {x} = box;
    let next = first;
    /** @param {number} id @param {number} key @param {boolean} inlined */
    const addChild = (id, key, inlined) => {
      const width = tally.weight(key) * scale;
      const place = {x, width, level: box.level + 1, depth: box.depth + 1};
      box.children.push({id, ...place, pair: tally.pair(key), inlined, parent: box, children: []});
      x += width;
    };
    for (const id of wide) {
      addChild(id, id, !this.called[id]);
      stretches.push([box.children[box.children.length - 1], next, next + slots[id]]);
      next += slots[id];
    }
    for (const id of found) slots[id] = -1;
    for (const [{id}, start] of stretches) slots[id] = start;
    if (wide.length > 1 || next < end) this.arrange(first, next, end);
    if (tally.weight(0) * scale >= NARROWEST) addChild(-1, 0, false);
    tally.clear(0);
    for (const id of found) {
      tally.clear(id);
      slots[id] = this.called[id] = 0;
    }
    return stretches;
  }
}

/**
 * In a comparison, a box is as wide as its two values together, so code that is gone shows too.
 * @param {Rows} rows those under the path @param {number[]} path
 * @param {boolean} reversed @param {number} width
 * @returns {Box[][]} by level, from left to right
 */
export function layOut(rows, path, reversed, width) {
  const divider = new Divider(rows, reversed, width);
  if (!divider.order.length) return [];
  const levels = ancestorBoxes(path, width).map((box) => [box]);
  const [zoomed] = levels[levels.length - 1];
  zoomed.pair = divider.whole;
  /** @type {[Box, number, number][]} */
  let stretches = [[zoomed, 0, divider.order.length]];
  while (stretches.length && levels.length < MOST_LEVELS) {
    const parents = stretches;
    stretches = parents.flatMap((stretch) => divider.divide(...stretch));
    const boxes = parents.flatMap(([box]) => box.children);
    if (boxes.length) levels.push(boxes);
  }
  return levels;
}
