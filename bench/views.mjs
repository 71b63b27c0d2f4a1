// Times an HTML report's answers in Chromium, for bench/views.
import {withPage} from '../tests/reader/view/chromium.mjs';

await withPage(async (page) => {
  /** @type {[string, () => Promise<unknown>][]} */
  const steps = [
    ['open', () => page.open(process.argv[2])],
    ['zoom', () => page.click('#flame', 0.5, 3 * 19 + 9)],
    ['sort', () => page.click('#by-total')],
    ['search, one key', () => page.type('/7')],
    ['add up afresh', () => page.press('Escape')],
  ];
  for (const [name, step] of steps) {
    const start = performance.now();
    await step();
    await page.run(() => document.body.offsetHeight);
    console.log(`in Chromium: ${name}: ${Math.round(performance.now() - start)} ms`);
  }
});
