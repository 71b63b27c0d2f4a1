// The flame graph SVG in a browser: zoom, search, the keyboard, and a bar that stays in view.
import {frames, isAdditive, matchedShare, zoomFrames} from './flame_frames.js';
import {BAD_SEARCH, matcherFor} from './search.js';

const HINT = 'Click a frame to zoom, or use the arrows and Enter. Esc resets. Italics are inlined.';
const CONTROLS_WIDTH = 300;

const svg = document.documentElement;
const bar = /** @type {Element} */ (document.getElementById('bar'));
const statusLine = /** @type {Element} */ (document.getElementById('status'));
const html = (/** @type {string} */ tag) =>
  document.createElementNS('http://www.w3.org/1999/xhtml', tag);
const input = /** @type {HTMLInputElement} */ (html('input'));
const reset = html('button');
const positions = new Map(frames.map((frame, position) => [frame.group, position]));
const barHeight = Number(bar.firstElementChild?.getAttribute('height'));
/** Whether the graph grows upwards from its root. */
const risesUp = frames.length > 1 && frames[1].y < frames[0].y;

let zoomed = 0;
let focused = 0;
let summary = HINT;

function search() {
  const test = matcherFor(input.value);
  const {count, share, unknown} = matchedShare(zoomed, test ?? (() => false));
  const total = `, ${(100 * share).toFixed(1)}% ${zoomed ? 'of the zoomed part' : 'in all'}`;
  const doubt = `; another ${(100 * unknown).toFixed(1)}% is too narrow to search`;
  summary = `Frames that match: ${count}${isAdditive ? total : ''}${unknown >= 5e-4 ? doubt : ''}`;
  if (!test) summary = BAD_SEARCH;
  if (!input.value) summary = HINT;
  statusLine.textContent = summary;
}

/** Makes a frame the graph's one stop for Tab. @param {number} position */
function moveStop(position) {
  frames[focused]?.group.removeAttribute('tabindex');
  frames[(focused = position)]?.group.setAttribute('tabindex', '0');
}

/** @param {URLSearchParams} address */
function show(address) {
  const wanted = Number(address.get('zoom'));
  const position = frames[wanted] ? wanted : 0;
  const query = address.get('search') ?? '';
  if (input.value !== query) input.value = query;
  if (position !== zoomed) {
    zoomFrames((zoomed = position));
    const hadFocus = frames[focused].group === document.activeElement;
    moveStop(position);
    if (hadFocus) frames[position].group.focus({preventScroll: true});
  }
  reset.classList.toggle('hidden', !zoomed);
  search();
}

const followAddress = () => show(new URLSearchParams(location.hash.slice(1)));

/** @param {number} zoom @param {'pushState' | 'replaceState'} how */
function go(zoom, how) {
  const address = new URLSearchParams();
  if (zoom) address.set('zoom', String(zoom));
  if (input.value) address.set('search', input.value);
  if (`${address}` !== location.hash.slice(1))
    history[how](null, '', `${location.href.split('#')[0]}#${address}`);
  show(address);
}

function addControls() {
  const holder = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  const box = {x: 10, y: barHeight - 33, width: CONTROLS_WIDTH, height: 32};
  for (const [key, value] of Object.entries(box)) holder.setAttribute(key, String(value));
  Object.assign(input, {
    id: 'search',
    type: 'search',
    placeholder: 'Search  /',
    ariaLabel: 'Search',
  });
  input.title = 'Text, a|b, or /regular expression/';
  input.oninput = () => go(zoomed, 'replaceState');
  Object.assign(reset, {id: 'reset', textContent: 'Reset zoom', onclick: () => go(0, 'pushState')});
  const controls = Object.assign(html('div'), {className: 'controls'});
  controls.append(input, reset);
  holder.append(controls);
  bar.append(holder);
  statusLine.setAttribute('x', String(CONTROLS_WIDTH + 20));
  svg.append(bar); // last, so that it is drawn over the frames
}

/** @param {Event} event @returns {number} the position of the frame under it, or -1 */
function frameAt({target}) {
  const group = target instanceof Element && target.closest('.frame');
  return (group instanceof SVGElement ? positions.get(group) : undefined) ?? -1;
}

/** @param {string} key @returns {number | undefined} the frame that an arrow leads to */
function neighbour(key) {
  const {depth, parent} = frames[focused];
  const shown = Array.from(frames.keys()).filter((i) => !frames[i].group.matches('.hidden'));
  if (key === 'ArrowLeft') return shown.findLast((i) => i < focused && frames[i].depth === depth);
  if (key === 'ArrowRight') return shown.find((i) => i > focused && frames[i].depth === depth);
  if ((key === 'ArrowDown') === risesUp) return parent;
  const children = shown.filter((i) => i > 0 && frames[i].parent === focused);
  return children.sort((a, b) => frames[b].width - frames[a].width)[0];
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const onFrame = frameAt(event) >= 0;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === 'Escape') {
    input.value = '';
    go(0, 'pushState');
  } else if (event.key === '/' && event.target !== input) {
    input.focus({preventScroll: true});
  } else if (onFrame && (event.key === 'Enter' || event.key === ' ')) {
    go(focused, 'pushState');
  } else if (onFrame && event.key.startsWith('Arrow')) {
    moveStop(neighbour(event.key) ?? focused);
    frames[focused].group.focus();
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {Event} event */
function explain(event) {
  const frame = frames[frameAt(event)];
  statusLine.textContent = frame ? `${frame.figures}: ${frame.forms[0]}` : summary;
}

addControls();
moveStop(0);
followAddress();
svg.style.scrollPaddingTop = `${barHeight}px`;
svg.addEventListener('click', (event) => frameAt(event) >= 0 && go(frameAt(event), 'pushState'));
svg.addEventListener('mouseover', explain);
// A listener for focus would make the <svg> itself a stop for Tab.
window.addEventListener('focusin', explain);
window.addEventListener('keydown', pressKey);
window.addEventListener('popstate', followAddress);
window.addEventListener('scroll', () => {
  bar.setAttribute('transform', `translate(${scrollX} ${scrollY})`);
});
// A deep graph would open on the empty space beside its tallest stack.
window.addEventListener('load', () => risesUp && scrollTo(0, frames[zoomed].y + 40 - innerHeight));
