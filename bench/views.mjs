// Times a page's answers in Chromium, for bench/views: each from the input to the next frame that is
// drawn. Fails if the median of five runs misses its target.
import {withPage} from '../tests/reader/view/chromium.mjs';

const RUNS = 5;
const OPEN_TARGET = 2000;
const ANSWER_TARGET = 200;

await withPage(async (page) => {
  const click =
    (...where) =>
    async () => {
      const point = await page.point(...where);
      return () => page.clickAt(point);
    };
  const now = (act) => async () => act;
  /** Each prepares, and gives what is to be timed. */
  const steps = {
    open: async () => {
      await page.leave();
      return () => page.open(process.argv[2]);
    },
    zoom: click('#flame', 0.5, 29),
    'reset the zoom': click('#unzoom'),
    'choose a function': click('#functions tbody tr:nth-child(3)'),
    sort: click('#by-total'),
    'merge from the leaf': click('#reversed'),
    'merge from the root': click('#reversed'),
    'search, one key': now(() => page.type('/7')),
    back: now(() => page.travel(-1)),
  };
  const times = new Map(Object.keys(steps).map((name) => [name, []]));
  for (let run = 0; run < RUNS; run++) {
    for (const [name, prepare] of Object.entries(steps)) {
      const act = await prepare();
      const start = performance.now();
      await act();
      await page.run(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
      times.get(name).push(Math.round(performance.now() - start));
    }
  }
  for (const [name, all] of times) {
    const median = all.sort((a, b) => a - b)[RUNS >> 1];
    const isMissed = median >= (name === 'open' ? OPEN_TARGET : ANSWER_TARGET);
    console.log(
      `${name.padEnd(28)} ${String(median).padStart(7)} ms (${all[0]} to ${all[RUNS - 1]})` +
        (isMissed ? ', too slow' : ''),
    );
    if (isMissed) process.exitCode = 1;
  }
});
