// Choosing a range on the timeline: by dragging, or with the arrow keys on its two handles.
/** @import {Range} from './moments.js' */
import {go} from './address.js';
import {data} from './data.js';
import {byId, hideTooltip} from './dom.js';
import {amount} from './format.js';

const LEAST_DRAG = 4;
const KEY_STEPS = 100;

const duration = data.timeline?.duration ?? 0;
const brush = byId('brush');
const handles = [byId('from'), byId('until')];
/** The two ends that are shown. */
let ends = [0, duration];

/** @param {number} time */
const withinProfile = (time) => Math.min(Math.max(time, 0), duration);

/** @param {MouseEvent} event @returns {number} */
export function timeAt({clientX}) {
  const {left, width} = brush.getBoundingClientRect();
  return withinProfile(((clientX - left) / width) * duration);
}

/** @param {number[]} times */
function placeEnds(times) {
  ends = times.map(withinProfile).sort((a, b) => a - b);
  const isWhole = ends[0] === 0 && ends[1] === duration;
  handles.forEach((handle, i) => {
    brush.style.setProperty(`--${handle.id}`, `${(100 * ends[i]) / duration}%`);
    handle.ariaValueNow = String((100 * ends[i]) / duration);
    handle.ariaValueText = amount(ends[i], 'time');
  });
  brush.classList.toggle('whole', isWhole);
  byId('whole-run').hidden = isWhole;
  byId('range').textContent = isWhole
    ? 'Drag to choose a range'
    : `${amount(ends[0], 'time')} to ${amount(ends[1], 'time')}`;
}

/** Puts the ends in the address, in the words of --from and --until. @param {string} [control] */
function chooseEnds(control) {
  const places = Math.min(Math.max(Math.ceil(Math.log10(1e12 / duration)), 0), 9);
  const [from, until] = ends.map((time) => `${Number((time / 1e9).toFixed(places))}s`);
  if (from !== until)
    go({from: ends[0] > 0 ? from : '', until: ends[1] < duration ? until : ''}, control);
}

/** @param {Range | null} range */
export const showRange = (range) => placeEnds(range ? [range.from, range.until] : [0, duration]);

brush.addEventListener('pointerdown', (down) => {
  if (down.button) return;
  const before = ends;
  const held = handles.findIndex((handle) => handle === down.target);
  const anchor = held < 0 ? timeAt(down) : ends[1 - held];
  const hasMoved = (/** @type {MouseEvent} */ {clientX}) =>
    Math.abs(clientX - down.clientX) >= LEAST_DRAG;
  brush.setPointerCapture(down.pointerId);
  brush.onpointermove = (move) => placeEnds(hasMoved(move) ? [anchor, timeAt(move)] : before);
  brush.onpointerup = brush.onpointercancel = (up) => {
    brush.onpointermove = brush.onpointerup = brush.onpointercancel = null;
    hideTooltip();
    if (up.type === 'pointerup' && hasMoved(up)) chooseEnds();
    else placeEnds(before);
  };
});

handles.forEach((handle, end) => {
  handle.onkeydown = (event) => {
    const step = duration / KEY_STEPS;
    const stride = event.shiftKey ? 10 * step : step;
    /** @type {Record<string, number>} */
    const moves = {ArrowLeft: -stride, ArrowRight: stride, Home: -duration, End: duration};
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const time = ends[end] + moves[event.key];
    placeEnds(
      end ? [ends[0], Math.max(time, ends[0] + step)] : [Math.min(time, ends[1] - step), ends[1]],
    );
    chooseEnds(handle.id);
  };
});

byId('whole-run').onclick = () => go({from: '', until: ''});
