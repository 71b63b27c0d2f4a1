// Steps for the page with no mouse, and in a window 400 pixels wide.
import assert from 'node:assert/strict';
import {withPage} from './chromium.mjs';
import {toolsFor} from './page_tools.mjs';

await withPage(async (page) => {
  const {open, top, value} = toolsFor(page);
  const focused = () => page.run(() => document.activeElement.id);
  /** Returns the ids of the stops on the way. */
  async function tabTo(selector, key = 'Tab') {
    const passed = [];
    while (!(await page.run((s) => document.activeElement.matches(s), selector))) {
      assert(passed.length < 40, `${selector} is not after ${passed}`);
      await page.press(key);
      passed.push(await focused());
    }
    return passed;
  }

  await open('report', 'phases.pb');
  await tabTo('#from');
  await page.press('Shift+ArrowRight', 'Shift+ArrowRight', 'Tab', 'ArrowLeft');
  assert.equal(await page.text('#range'), '2.00 s to 9.90 s');
  await tabTo('#whole-run', 'Shift+Tab');
  await page.press('Enter');
  assert.equal(await focused(), 'timeline', 'the place outlasts its button');

  await tabTo('#type-alloc_space');
  await page.press('Enter');
  assert.match(await top(), /^80.0 MiB/);
  assert.equal(await focused(), 'type-alloc_space');
  await tabTo('#type-cpu', 'Shift+Tab');
  await page.press('Enter');
  await tabTo('#menu-thread');
  await page.press('ArrowDown');
  assert.equal(await value('#menu-thread'), 'solver 2');
  await page.press('ArrowUp');

  await tabTo('#flame');
  await page.press('ArrowDown', 'ArrowDown', 'ArrowLeft');
  assert.match(await page.text('#spoken'), /^load: 4.00 s, 40.0%/);
  await page.press('Enter');
  assert.equal(await page.text('#zoomed'), 'Zoomed to 4.00 s, 40.0%');
  await page.press('Escape');
  assert.equal(await page.text('#zoomed'), '');

  await tabTo('#functions tbody a');
  await page.press('ArrowDown', 'Enter');
  assert.equal(await page.text('#selected'), 'load');
  const isCancelled = await page.run(
    () =>
      !document.activeElement.dispatchEvent(
        new KeyboardEvent('keydown', {key: 'F5', bubbles: true, cancelable: true}),
      ),
  );
  assert(!isCancelled);
  assert.deepEqual(await tabTo('#callers a'), ['only', 'lines', '']);
  await page.press('Enter');
  assert.equal(await page.text('#selected'), 'main');
  await tabTo('#type-locks', 'Shift+Tab');
  await page.press('Enter');
  await tabTo('#lock-0');
  await page.press('ArrowDown', 'Enter');
  assert.match(await top(), /^2.00 s 100% .* solve/);
  assert.equal(await focused(), 'flame');

  await page.resize(400, 800);
  const cutNames = () =>
    page.run(() =>
      Array.from(document.querySelectorAll('.short'))
        .filter((name) => name.checkVisibility() && name.scrollWidth > name.clientWidth)
        .map((name) => name.textContent),
    );
  const overflow = () =>
    page.run(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  for (const [profile, tab] of [
    ['phases.pb', '#type-cpu'],
    ['server.pb', '#type-locks'],
  ]) {
    await open('report', profile);
    await page.click(tab);
    assert((await page.texts('main .short')).length >= 3);
    assert.deepEqual([await cutNames(), await overflow()], [[], 0]);
  }
  await open('report', 'phases.pb');
  await page.click('#findings a');
  assert(
    (await page.run(() => document.getElementById('flame').getBoundingClientRect().top)) < 800,
  );
});
