// Draws the boxes of the flame graph on its canvas.
/** @import {Box} from './layout.js' */
/** @import {Rows} from './scope.js' */
import {MATCH_COLOUR, changeColour, frameColour} from './colours.js';
import {data} from './data.js';
import {penFor} from './dom.js';
import {changeOf} from './figures.js';
import {frameLabel} from './label.js';

export const LEVEL_HEIGHT = 20;

/** One with few samples may only have been missed. @param {Rows} rows @param {Box} box */
export const isGone = (rows, {pair, id}) =>
  data.isDiff && pair !== null && !pair.after && changeOf(rows, pair, id).growth < 0;

/** @param {Box[]} boxes @param {Rows} rows @param {boolean} dark @returns {string[]} */
function coloursOf(boxes, rows, dark) {
  if (!data.isDiff)
    return boxes.map(({id, inlined}) => frameColour(rows.column, Math.max(id, 0), inlined, dark));
  const growths = boxes.map(({pair, id}) => (pair ? changeOf(rows, pair, id).growth : 0));
  const largest = growths.reduce((most, growth) => Math.max(most, Math.abs(growth)), 1e-9);
  return growths.map((growth) => changeColour(growth / largest, dark));
}

/**
 * @param {HTMLCanvasElement} canvas @param {Box[][]} levels @param {Rows} rows
 * @param {Uint8Array | null} matches by function @param {number} selected a function to outline
 * @param {boolean} dark
 */
export function paintBoxes(canvas, levels, rows, matches, selected, dark) {
  const pen = penFor(canvas, levels[0]?.[0].width ?? 1, levels.length * LEVEL_HEIGHT);
  const style = getComputedStyle(canvas);
  const font = `12px ${style.getPropertyValue('--mono')}`;
  const boxes = levels.flat();
  const colours = coloursOf(boxes, rows, dark);
  const ink = style.color;
  const height = LEVEL_HEIGHT - 1;
  pen.font = font;
  const glyph = pen.measureText('m').width;
  for (const [i, box] of boxes.entries()) {
    const {id, x, width, inlined} = box;
    const y = box.level * LEVEL_HEIGHT;
    const inner = width - Math.min(1, width / 4);
    const isMatch = matches?.[id] === 1;
    const gone = isGone(rows, box);
    const isFaint = !isMatch && (matches !== null || !box.pair || id < 0 || gone);
    pen.globalAlpha = isFaint ? 0.3 : 1;
    pen.fillStyle = isMatch ? MATCH_COLOUR : colours[i];
    if (width > 8) {
      pen.beginPath();
      pen.roundRect(x, y, inner, height, 3);
      pen.fill();
    } else {
      pen.fillRect(x, y, inner, height);
    }
    pen.globalAlpha = 1;
    if ((gone || (id === selected && id > 0)) && width > 3) {
      pen.strokeStyle = id === selected ? ink : '#3b82f6';
      pen.setLineDash(gone ? [3, 2] : []);
      pen.strokeRect(x + 0.5, y + 0.5, inner - 1, height - 1);
    }
    const label = frameLabel(
      id < 0 ? ['narrow frames', '...'] : data.functions[id][0],
      (width - 8) / glyph,
    );
    if (!label) continue;
    pen.font = inlined || id < 0 ? `italic ${font}` : font;
    pen.fillStyle = isFaint ? ink : '#1c1917';
    pen.fillText(label, x + 5, y + 14, width - 8);
    if (gone) pen.fillRect(x + 5, y + 10, Math.min(label.length * glyph, width - 8), 1);
  }
}
