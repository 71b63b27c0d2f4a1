// Building the page. Users' text only ever becomes text nodes and properties.
/** @import {Changes} from './address.js' */
import {addressWith, go} from './address.js';

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id @returns {HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child != null));
}

/** @param {string} className @param {Child[]} children */
export const span = (className, ...children) => element('span', {className}, ...children);

/**
 * A link to another view of this page.
 * @param {Changes} changes @param {Partial<HTMLAnchorElement>} properties @param {Child[]} children
 */
export function link(changes, properties, ...children) {
  const made = element('a', {href: addressWith(changes), ...properties}, ...children);
  // The rest of the view may have changed since the link was made.
  made.onpointerdown = made.onfocus = () => (made.href = addressWith(changes));
  made.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return made;
}

/** Makes the links within a list one stop for Tab, with the arrow keys to move among them.
 * @param {HTMLElement} list */
export function makeOneStop(list) {
  const links = Array.from(list.querySelectorAll('a'));
  const current = links.find(({ariaCurrent}) => ariaCurrent === 'true') ?? links[0];
  for (const one of links) one.tabIndex = one === current ? 0 : -1;
  list.onkeydown = (event) => {
    const at = links.findIndex((one) => one === event.target);
    /** @type {Record<string, number>} */
    const targets = {ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: links.length - 1};
    const next = links[targets[event.key]];
    if (at < 0 || !next || event.altKey) return;
    event.preventDefault();
    links[at].tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  };
}

/** Keeps the keyboard's place while elements are replaced: on the one with the same id, or else at
 * the nearest place that can take it. @param {() => void} replace */
export function keepingFocus(replace) {
  const before = document.activeElement;
  const section = before?.closest('section[tabindex]');
  replace();
  if (!(before instanceof HTMLElement) || before.offsetParent || before === document.body) return;
  const next = [byId(before.id), section, byId('flame'), byId('search')].find(
    (one) => one instanceof HTMLElement && one.offsetParent,
  );
  if (next instanceof HTMLElement) next.focus({preventScroll: true});
}

/** Scrolls a box, and not the page, so that a stretch of it shows.
 * @param {HTMLElement} box @param {number} top @param {number} bottom */
export function scrollWithin(box, top, bottom) {
  if (top < box.scrollTop || bottom > box.scrollTop + box.clientHeight)
    box.scrollTop = (top + bottom - box.clientHeight) / 2;
}

/** Sizes a canvas for the screen's pixels, and clears it.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function penFor(canvas, width, height) {
  const ratio = Math.min(devicePixelRatio, 2);
  canvas.style.height = `${height}px`;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(ratio, ratio);
  return pen;
}

/** @param {number} x @param {number} y in the window @param {Child[]} children none hides it */
export function showTooltip(x, y, ...children) {
  const tooltip = byId('tooltip');
  tooltip.hidden = !children.length;
  fill(tooltip, ...children);
  tooltip.style.left = '0';
  const {offsetWidth, offsetHeight} = tooltip;
  const room = document.documentElement.clientWidth - offsetWidth - 8;
  tooltip.style.left = `${Math.max(Math.min(x + 12, room), 0)}px`;
  tooltip.style.top = `${y + 18 + offsetHeight > innerHeight ? y - offsetHeight - 22 : y + 18}px`;
}

export const hideTooltip = () => void (byId('tooltip').hidden = true);
