// What the steps for the page share.
import {wickprof} from './chromium.mjs';

/** Searches of names.pb, and the share that each must find. */
export const NAME_SEARCHES = [
  ['operator()', '1.0%'],
  ['operator*', '2.0%'],
  ['operator||', '3.0%'],
  ['[unknown]', '4.0%'],
  ['operator[]', '0.0%'],
  ['Pool::grow', '20.0%'],
  ['less|BIG', '3.0%'],
  ['/^(less|flag)/', '4.0%'],
];

export const jsonOf = (...args) => JSON.parse(wickprof(...args, '--json'));

export function toolsFor(page) {
  const rows = (table) => page.texts(`#${table} tbody tr`);
  /** A point of the flame graph, for page.click and page.hover. */
  const onFlame = (across, level) => ['#flame', across, level * 20 + 9];
  let made = 0;
  return {
    rows,
    onFlame,
    /** Makes a page with wickprof, opens it and returns its name. */
    async open(...args) {
      const file = `${made++}.html`;
      wickprof(...args, '-o', file);
      await page.open(file);
      return file;
    },
    top: async () => (await rows('functions'))[0],
    async tooltip(...where) {
      await page.hover(...where);
      return page.shown('#tooltip');
    },
    /** Red, green, blue and alpha. */
    pixel: (across, level) =>
      page.run(
        (across, y) => {
          const canvas = document.getElementById('flame');
          return [...canvas.getContext('2d').getImageData(canvas.width * across, y, 1, 1).data];
        },
        across,
        level * 20 + 3,
      ),
    options: (menu) =>
      page.run((s) => Array.from(document.querySelector(s).options, ({text}) => text), menu),
    value: (control) => page.run((s) => document.querySelector(s).value, control),
    hash: () => page.run(() => location.hash),
  };
}
