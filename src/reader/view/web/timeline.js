// Draws the timeline's lanes and its axis.
/** @import {Column} from './data.js' */
/** @import {Lane} from './lanes.js' */
/** @import {Scope} from './scope.js' */
import {go, setting} from './address.js';
import {showRange, timeAt} from './brush.js';
import {keepingEnd} from './cells.js';
import {isDark} from './colours.js';
import {data} from './data.js';
import {byId, element, fill, hideTooltip, link, makeOneStop, penFor} from './dom.js';
import {showTooltip} from './dom.js';
import {amount} from './format.js';
import {overallLanes, threadFacet, threadLanes} from './lanes.js';
import {timedColumns} from './moments.js';

const LANE_HEIGHT = 24;
const AXIS_HEIGHT = 16;
const SLICE_WIDTH = 7;
/** In nanoseconds: several samples long, or each would show as a spike. */
const SHORTEST_SLICE = 40e6;
const MOST_THREADS = 24;

/** @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {number} base
 * @param {number} width */
function paintLane(pen, {heights, top, hue}, base, width) {
  const step = width / heights.length;
  const colour = (/** @type {number} */ alpha) =>
    `hsl(${hue} 65% ${isDark() ? 60 : 46}% / ${alpha})`;
  const outline = new Path2D();
  heights.forEach((height, slice) => {
    const y = base - (top ? (height / top) * (LANE_HEIGHT - 5) : 0);
    outline.lineTo(slice * step, y);
    outline.lineTo((slice + 1) * step, y);
  });
  pen.strokeStyle = colour(0.9);
  pen.stroke(outline);
  outline.lineTo(width, base);
  outline.lineTo(0, base);
  pen.fillStyle = colour(0.35);
  pen.fill(outline);
}

/** @param {CanvasRenderingContext2D} pen @param {number} duration @param {number} width
 * @param {number} base */
function paintAxis(pen, duration, width, base) {
  const least = (duration * 80) / width;
  const unit = least >= 1000e9 ? 60e9 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  const step = [1, 2, 5, 10].map((times) => times * power).find((one) => one >= least) ?? least;
  const style = getComputedStyle(pen.canvas);
  pen.font = `10px ${style.fontFamily}`;
  for (let time = 0; time < duration; time += step) {
    const x = Math.round((time / duration) * width);
    pen.fillStyle = style.getPropertyValue('--line');
    pen.fillRect(x, 0, 1, base + AXIS_HEIGHT);
    pen.fillStyle = style.color;
    if (x + 44 < width)
      pen.fillText(amount(time, 'time').replace(/(\.0+|(\.\d)0) /, '$2 '), x + 4, base + 13);
  }
}

/** @param {Lane} lane @param {number} position */
function laneTitle({title, total, view, top, heights, describe}, position) {
  const peak = heights.reduce((a, b) => Math.max(a, b), 0);
  const isChosen = 'thread' in view && view.thread === setting('thread');
  return link(
    isChosen ? {thread: ''} : {...view, zoom: ''},
    {id: `lane-${position}`, title, ariaCurrent: String(isChosen)},
    keepingEnd('text', title, title),
    top > 0 && element('small', {className: 'wide'}, total ?? `max ${describe(peak)}`),
  );
}

/** @param {Scope} scope @param {Column | null} current */
export function showTimeline(scope, current) {
  const {timeline} = data;
  byId('timeline').hidden = !timeline;
  if (!timeline) return;
  const canvas = /** @type {HTMLCanvasElement} */ (byId('lanes'));
  const width = Math.max(byId('brush').clientWidth, SLICE_WIDTH);
  const slices = Math.ceil(Math.min(width / SLICE_WIDTH, timeline.duration / SHORTEST_SLICE));
  const column = [current ?? data.columns[data.roleColumns[1]], ...timedColumns].find((one) =>
    timedColumns.has(one),
  );
  const isByThread = Boolean(setting('lanes') === 'threads' && threadFacet && column);
  const lanes =
    column && isByThread
      ? threadLanes(timeline, slices, scope, column, MOST_THREADS)
      : overallLanes(timeline, slices, scope);

  const toggle = byId('by-thread');
  toggle.hidden = !threadFacet || !column;
  toggle.ariaPressed = String(isByThread);
  toggle.onclick = () => go({lanes: isByThread ? '' : 'threads'});
  byId('lanes-about').textContent = isByThread
    ? `${column?.title} of the busiest threads`
    : 'Timeline';
  fill(byId('lane-titles'), ...lanes.map(laneTitle));
  makeOneStop(byId('lane-titles'));

  const height = lanes.length * LANE_HEIGHT;
  const pen = penFor(canvas, width, height + AXIS_HEIGHT);
  paintAxis(pen, timeline.duration, width, height);
  lanes.forEach((lane, i) => paintLane(pen, lane, (i + 1) * LANE_HEIGHT - 0.5, width));
  showRange(scope.range);

  byId('brush').onmouseleave = hideTooltip;
  byId('brush').onmousemove = (event) => {
    const time = timeAt(event);
    const slice = Math.min(Math.floor((time / timeline.duration) * slices), slices - 1);
    const lane =
      lanes[Math.floor((event.clientY - canvas.getBoundingClientRect().top) / LANE_HEIGHT)];
    const height = lane ? `: ${lane.title} ${lane.describe(lane.heights[slice])}` : '';
    showTooltip(event.clientX, event.clientY, amount(time, 'time') + height);
  };
}
