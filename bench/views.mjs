// Times a page's answers in Chromium, for bench/views: each from the input to the next frame that is
// drawn. Fails if the median of five runs misses its target.
import {withPage} from '../tests/reader/view/chromium.mjs';

const RUNS = 5;
const MEDIAN = 2;
const OPEN_TARGET = 2000;
const ANSWER_TARGET = 200;

await withPage(async (page) => {
  const nextFrame = () =>
    page.run(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  const click =
    (...where) =>
    async () => {
      await page.hover(...where);
      const point = await page.point(...where);
      await nextFrame();
      return () => page.clickAt(point);
    };
  const now = (act) => async () => act;
  /** Each prepares, and gives what is to be timed. */
  const steps = {
    open: async () => {
      await page.leave();
      return () => page.open(process.argv[2]);
    },
    'zoom to the trunk': click('#flame', 0.5, 29),
    'filter, and keep every stack': click('#only'),
    'zoom to a branch': click('#flame', 0.5, 49),
    'reset the zoom': click('#unzoom'),
    'choose a function': click('#functions tbody tr:nth-child(3)'),
    sort: click('#by-total'),
    'merge from the leaf': click('#reversed'),
    'merge from the root': click('#reversed'),
    'search, one key': now(() => page.type('/7')),
    back: now(() => page.travel(-1)),
  };
  const times = new Map(Object.keys(steps).map((name) => [name, {wall: [], cpu: []}]));
  for (let run = 0; run < RUNS; run++) {
    for (const [name, prepare] of Object.entries(steps)) {
      const act = await prepare();
      const cpuBefore = await page.cpuTime();
      const start = performance.now();
      await act();
      await nextFrame();
      times.get(name).wall.push(Math.round(performance.now() - start));
      times.get(name).cpu.push(Math.round((await page.cpuTime()) - cpuBefore));
    }
  }
  for (const [name, measured] of times) {
    const [wall, cpu] = Object.values(measured).map((all) => all.sort((a, b) => a - b));
    const isMissed = wall[MEDIAN] >= (name === 'open' ? OPEN_TARGET : ANSWER_TARGET);
    const used = name === 'open' ? '' : `, CPU ${cpu[MEDIAN]} ms`; // opening may change the process
    console.log(
      `${name.padEnd(28)} ${String(wall[MEDIAN]).padStart(7)} ms (${wall[0]} to ${wall.at(-1)})` +
        used +
        (isMissed ? ', too slow' : ''),
    );
    if (isMissed) process.exitCode = 1;
  }
});
