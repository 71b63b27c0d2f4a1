// The frames of the flame graph SVG: where a zoom puts them, and which a search finds.
import {frameLabel} from './label.js';

// As in svg.c and svg_names.h.
const MARGIN = 12;
const INSET = 4;
const GLYPH = 7.25;
const PARTS = 1e12;

/**
 * The nodes are depth first, in fours: depth, name * 2 + whether it is drawn, width, and the width
 * of its children that are not here.
 * @type {{nodes: number[], names: string[][]}}
 */
const tree = JSON.parse(document.getElementById('tree')?.textContent ?? '');
const inner = Number(document.documentElement.getAttribute('width')) - 2 * MARGIN;

export const isAdditive = document.documentElement.hasAttribute('data-additive');

/**
 * @typedef {object} Frame
 * @property {SVGElement} group
 * @property {number} node its position in tree.nodes
 * @property {number} parent its position in frames
 * @property {number} left a share of the whole graph, as is its width
 * @property {number} width
 * @property {number} depth
 * @property {number} y
 * @property {string[]} forms
 * @property {string} figures
 */

function readFrames() {
  /** @type {number[]} */
  const latestAtDepth = [];
  let node = -4;
  return Array.from(document.querySelectorAll('.frame'), (group, position) => {
    do node += 4;
    while (tree.nodes[node + 1] % 2 === 0);
    const [depth, name, width] = tree.nodes.slice(node, node + 3);
    latestAtDepth[depth] = position;
    return {
      group: /** @type {SVGElement} */ (group),
      node,
      parent: latestAtDepth[depth - 1] ?? 0,
      left: Number(group.getAttribute('data-box')) / PARTS,
      width: width / PARTS,
      depth,
      y: Number(group.children[1].getAttribute('y')),
      forms: tree.names[name >> 1],
      figures: String(group.children[0].textContent).split('\n')[1],
    };
  });
}

/** @type {Frame[]} depth first */
export const frames = readFrames();

/** @param {Frame} frame @param {number} left @param {number} width */
function place({group, forms}, left, width) {
  const [, rect, text] = group.children;
  rect.setAttribute('x', (MARGIN + left * inner).toFixed(2));
  rect.setAttribute('width', (width * inner).toFixed(2));
  text.setAttribute('x', (MARGIN + left * inner + INSET).toFixed(1));
  text.textContent = frameLabel(forms, (width * inner - 2 * INSET) / GLYPH);
}

/** @param {number} position */
export function zoomFrames(position) {
  const target = frames[position];
  let end = position + 1;
  let {depth} = target;
  while (end < frames.length && frames[end].depth > depth) end++;
  for (let i = frames.length - 1; i >= 0; i--) {
    const frame = frames[i];
    const inside = i >= position && i < end;
    const ancestor = i < position && frame.depth < depth;
    if (ancestor) {
      depth = frame.depth;
      place(frame, 0, 1);
    } else if (inside) {
      place(frame, (frame.left - target.left) / target.width, frame.width / target.width);
    }
    frame.group.classList.toggle('ancestor', ancestor);
    frame.group.classList.toggle('hidden', !inside && !ancestor);
  }
}

/**
 * Marks the frames that match, and adds up the stacks under one frame that have a match.
 * @param {number} position @param {(name: string) => boolean} test
 * @returns {{count: number, share: number, unknown: number}} `unknown` could not be searched
 */
export function matchedShare(position, test) {
  const sums = {count: 0, share: 0, unknown: 0};
  if (!frames.length) return sums;
  const {nodes} = tree;
  const matches = tree.names.map((forms, name) => name > 0 && forms.slice(0, 2).some(test));
  const isMatch = (/** @type {Frame} */ {node}) => matches[nodes[node + 1] >> 1];
  for (const frame of frames) frame.group.classList.toggle('match', isMatch(frame));

  const top = frames[position];
  /** The depth of the match that covers the node in hand. */
  let covering = Infinity;
  for (let above = frames[top.parent]; above.depth; above = frames[above.parent])
    sums.count += Number(isMatch(above));
  if (sums.count) [covering, sums.share] = [-1, 1];
  for (let at = top.node; at === top.node || nodes[at] > top.depth; at += 4) {
    const matched = matches[nodes[at + 1] >> 1];
    sums.count += Number(matched);
    if (nodes[at] > covering) continue;
    covering = matched ? nodes[at] : Infinity;
    if (matched) sums.share += nodes[at + 2] / PARTS / top.width;
    else sums.unknown += nodes[at + 3] / PARTS / top.width;
  }
  return sums;
}
