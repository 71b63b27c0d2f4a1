// Steps for the page and the flame graph of a comparison, on the profiles that browser.c saves.
import assert from 'node:assert/strict';
import {wickprof, withPage} from './chromium.mjs';
import {jsonOf, toolsFor} from './page_tools.mjs';

const DIFF = ['diff', 'before.pb', 'after.pb'];

/** "± 1.25 s" in nanoseconds. */
const errorIn = (text) => parseFloat(text.slice(2)) * (text.endsWith('ms') ? 1e6 : 1e9);

await withPage(async (page) => {
  const {open, rows, onFlame, tooltip, pixel} = toolsFor(page);

  await page.resize(1700, 1000);
  for (const flags of [['--normalize'], []]) {
    await open(...DIFF, ...flags);
    const {functions} = jsonOf(...DIFF, ...flags).types[0];
    const names = await page.texts('#functions .short');
    assert.equal(names.length, functions.length);
    for (const [position, key] of [
      [1, 'self'],
      [3, 'total'],
    ]) {
      const changes = await page.texts(`#functions td:nth-child(${position})`);
      const errors = await page.texts(`#functions td:nth-child(${position + 1})`);
      for (const {function: name, [key]: pair} of functions) {
        const row = names.indexOf(name);
        assert.equal(changes[row] !== 'no change', pair.changed, name);
        const error = errorIn(errors[row]) || 0;
        assert(
          Math.abs(error - pair.error) <= pair.error / 200,
          `${name}: ${error}, ${pair.error}`,
        );
      }
    }
    assert.equal(
      await page.text('#notes'),
      flags.length ? 'Before is scaled by 0.864, from 42.0 s' : '',
    );
  }

  assert.deepEqual(await page.texts('#functions .short'), [
    'grows',
    'comes',
    'shrinks',
    'goes',
    'steady',
    'main',
  ]);
  assert.match((await rows('functions'))[0], /^\+6.00 s ± .* \+8.00 s ± .* 3.00 s 9.00 s grows/);
  assert.match(
    await page.shown('#findings'),
    /^CPU .* \+6.00 s grows ± .* \+2.00 s comes ± .* -10.0 s shrinks/,
  );
  assert.match(await tooltip(...onFlame(0.02, 2)), /^goes -4.00 s ± .*, from 4.00 s to 0 · gone/);
  const [gone, grew, shrank] = [await pixel(0.03, 2), await pixel(0.2, 2), await pixel(0.4, 2)];
  assert(grew[0] > grew[2] && shrank[0] < shrank[2] && gone[3] < shrank[3] / 2);
  await page.choose('#menu-thread_name', 'a');
  assert.match(await page.shown('#type-cpu'), /^CPU no change ± /);

  wickprof(...DIFF, '--normalize', '-o', 'diff.svg');
  await page.open('diff.svg');
  assert.equal(await page.text('.warning'), 'Normalized: before is scaled by 0.864, from 42.0 s.');
  assert.match(await page.text('.gone title'), /^goes\n.*, gone$/);
});
