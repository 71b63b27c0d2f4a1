// The colours of frames, as palette.c chooses them, and toned down on a dark page.
/** @import {Column} from './data.js' */
import {data} from './data.js';

export const MATCH_COLOUR = '#e879f9';
export const LOCKS_HUE = 265;

export const isDark = () => document.documentElement.classList.contains('dark');

/** @param {Column} column @returns {number} the hue that stands for the whole type */
export const hueOf = ({hue}) => (hue === 4 ? 24 : hue === 88 ? 152 : 215);

/** @param {Column} column @param {number} id @param {boolean} inlined @param {boolean} dark */
export function frameColour({hue, span}, id, inlined, dark) {
  const shade = data.functions[id][3];
  if (shade < 0) return dark ? 'hsl(220 10% 62%)' : 'hsl(220 14% 85%)';
  const saturation = (hue < 60 && span < 360 ? 88 : 56) - (dark ? 16 : 0);
  const lightness = (inlined ? 81 : 68) + 2 * (shade % 4) - (dark ? 9 : 0);
  return `hsl(${hue + (span * shade) / 256} ${saturation}% ${lightness}%)`;
}

/** @param {number} change from -1, blue, to 1, red @param {boolean} dark */
export function changeColour(change, dark) {
  if (!change) return dark ? 'hsl(220 6% 62%)' : 'hsl(220 10% 91%)';
  const strength = Math.sqrt(Math.min(Math.abs(change), 1));
  return `hsl(${change > 0 ? 4 : 215} 85% ${(dark ? 80 : 88) - (dark ? 18 : 24) * strength}%)`;
}
