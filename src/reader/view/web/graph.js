// The flame graph as a control: pointing, zooming, and moving through it by keyboard.
/** @import {Box} from './layout.js' */
/** @import {Rows} from './scope.js' */
import {go} from './address.js';
import {isDark} from './colours.js';
import {byId, element, hideTooltip, scrollWithin, showTooltip} from './dom.js';
import {describe} from './figures.js';
import {layOut} from './layout.js';
import {memo} from './memo.js';
import {fullName, keyOfFunction, libraryOf} from './names.js';
import {LEVEL_HEIGHT, isGone, paintBoxes} from './paint.js';
import {keyOfPath} from './zoom.js';

const flame = /** @type {HTMLCanvasElement} */ (byId('flame'));
const flameScroller = byId('flame-scroller');
const layOutOnce = memo(layOut);

/** @type {{levels: Box[][], rows: Rows, path: number[], whole: number} | undefined} */
let drawn;
/** The box that the keyboard is on. @type {Box | undefined} */
let cursor;

/** @param {Box} box @returns {number[]} */
function pathOf(box) {
  /** @type {number[]} */
  const below = [];
  const path = drawn?.path ?? [];
  let at = box;
  for (; at.parent && at.depth > path.length; at = at.parent) below.unshift(at.id);
  return [...path.slice(0, at.depth), ...below];
}

/** @param {Box | undefined} box */
function zoomTo(box) {
  const target = box && box.id < 0 ? box.parent : box;
  if (!target) return;
  hideTooltip();
  go({zoom: keyOfPath(pathOf(target)), function: target.id ? keyOfFunction(target.id) : ''});
}

/** @param {Box} box @returns {[name: string, facts: string]} */
function describeBox(box) {
  const {id, pair, inlined} = box;
  const facts = [
    pair && drawn ? describe(drawn.rows, pair, drawn.whole, id) : 'Zoom out to here',
    drawn && isGone(drawn.rows, box) && 'gone',
    id > 0 && libraryOf(id),
    inlined && 'inlined',
  ];
  return [id < 0 ? 'Frames too narrow to draw' : fullName(id), facts.filter(Boolean).join(' · ')];
}

/** @param {Box} box @param {number} x @param {number} y */
function explainBox(box, x, y) {
  const [name, facts] = describeBox(box);
  showTooltip(x, y, element('code', {}, name.slice(0, 1000)), element('div', {}, facts));
}

/** @param {Box | undefined} box */
function placeCursor(box) {
  cursor = box;
  if (!box) return;
  Object.assign(byId('cursor').style, {
    left: `${box.x}px`,
    top: `${box.level * LEVEL_HEIGHT}px`,
    width: `${box.width}px`,
  });
}

/** @param {Box} box */
const scrollToBox = ({level}) =>
  scrollWithin(flameScroller, level * LEVEL_HEIGHT, (level + 1) * LEVEL_HEIGHT);

/** @param {Box[]} boxes @returns {Box | undefined} */
const widestOf = (boxes) => boxes.reduce((a, b) => (b.width > a.width ? b : a), boxes[0]);

/** @param {MouseEvent} event @returns {Box | undefined} */
const boxUnder = ({offsetX, offsetY}) =>
  drawn?.levels[Math.floor(offsetY / LEVEL_HEIGHT)]?.find(
    ({x, width}) => offsetX >= x && offsetX < x + width,
  );

/** @param {MouseEvent} event */
function pointAtBox(event) {
  const box = boxUnder(event);
  if (box) explainBox(box, event.clientX, event.clientY);
  else hideTooltip();
}

/** @param {KeyboardEvent} event */
function moveCursor(event) {
  if (!cursor || !drawn || event.altKey || event.ctrlKey || event.metaKey) return;
  const level = drawn.levels[cursor.level];
  /** @type {Record<string, Box | null | undefined>} */
  const moves = {
    ArrowUp: cursor.parent,
    ArrowDown: widestOf(cursor.children),
    ArrowLeft: level[level.indexOf(cursor) - 1],
    ArrowRight: level[level.indexOf(cursor) + 1],
  };
  if (event.key === 'Enter' || event.key === ' ') {
    zoomTo(cursor);
  } else if (event.key in moves) {
    const box = moves[event.key] ?? cursor;
    placeCursor(box);
    byId('cursor').scrollIntoView({block: 'nearest'});
    const {left, top} = byId('cursor').getBoundingClientRect();
    explainBox(box, left, top + 6);
    byId('spoken').textContent = describeBox(box).join(': ');
  } else {
    return;
  }
  event.preventDefault();
}

flame.addEventListener('click', (event) => zoomTo(boxUnder(event)));
flame.addEventListener('mousemove', pointAtBox);
flame.addEventListener('keydown', moveCursor);
flame.addEventListener('mouseleave', hideTooltip);
flame.addEventListener('blur', hideTooltip);

const repaint = memo(paintBoxes);

const bringIntoView = memo((/** @type {Box[][]} */ levels, /** @type {number} */ selected) => {
  const box = widestOf(levels.flat().filter(({id}) => id === selected));
  if (box) scrollToBox(box);
});

/**
 * @param {{rows: Rows, path: number[]}} zoomed
 * @param {{whole: number, reversed: boolean, matches: Uint8Array | null, selected: number}} view
 *   `whole` is what shares are of
 */
export function showGraph({rows, path}, {whole, reversed, matches, selected}) {
  const levels = layOutOnce(rows, path, reversed, flameScroller.clientWidth);
  if (levels !== drawn?.levels) placeCursor(levels.find(([{pair}]) => pair)?.[0]);
  drawn = {levels, rows, path, whole};
  flame.hidden = !levels.length;
  byId('no-stacks').hidden = levels.length > 0;
  repaint(flame, levels, rows, matches, selected, isDark());
  bringIntoView(levels, selected);
}
