// Steps for the flame graph SVG, on the profiles that browser.c saves.
import assert from 'node:assert/strict';
import {wickprof, withPage} from './chromium.mjs';

await withPage(async (page) => {
  async function open(profile, ...flags) {
    const file = `${profile}${flags.length}.svg`;
    wickprof('report', `${profile}.pb`, '-o', file, ...flags);
    await page.open(file);
    // Names each frame, for selectors.
    await page.run(() =>
      document
        .querySelectorAll('.frame')
        .forEach((frame) =>
          frame.setAttribute('name', frame.firstChild.textContent.split('\n')[0]),
        ),
    );
  }
  const rect = (name) => `[name="${name}"] rect`;
  const box = (name) =>
    page.run((s) => {
      const {x, y, width} = document.querySelector(s).getBoundingClientRect();
      return {x: Math.round(x), y, width: Math.round(width)};
    }, rect(name));
  const style = (selector, property) =>
    page.run((s, p) => getComputedStyle(document.querySelector(s))[p], selector, property);

  await open('server');
  assert.equal((await box('all')).width, 1176);
  assert.equal((await box('parse')).width, Math.round(1176 * 0.7));
  assert.equal((await box('walk')).x, Math.round(12 + 1176 * 0.15));
  assert((await box('parse')).y < (await box('serve')).y);
  assert.equal(await style('[name="hash"] text', 'fontStyle'), 'italic');
  const colour = await style(rect('parse'), 'fill');

  await page.hover(rect('hash'));
  assert.equal(await page.text('#status'), '2.00 s, 20.0%, inlined: hash');

  await page.click(rect('compress'));
  assert.equal((await box('compress')).width, 1176);
  assert.equal((await box('main')).width, 1176);
  assert.equal((await box('deflate')).width, 784);
  assert.equal((await box('parse')).width, 0);
  await page.click('#reset');
  assert.equal((await box('deflate')).width, 118);

  await page.type('/walk|HASH');
  assert.equal(await page.text('#status'), 'Frames that match: 4, 35.0% in all');
  assert.equal(await style(rect('hash'), 'fill'), 'rgb(232, 121, 249)');
  await page.type('(');
  assert.equal(await page.text('#status'), 'Frames that match: 0, 0.0% in all');
  await page.press('Escape');
  assert.equal(await style(rect('parse'), 'fill'), colour);

  await page.prefer('dark');
  assert.equal(await style('#paper', 'fill'), 'rgb(22, 24, 29)');

  await open('server', '--icicle', '--width=624', '--min-width=70', '--title=<Mine> & co');
  assert.equal((await box('all')).width, 600);
  assert((await box('parse')).y > (await box('serve')).y);
  assert.equal(await page.run((s) => document.querySelector(s), rect('deflate')), null);
  assert.equal(await page.text('#heading'), '<Mine> & co');
  assert.equal(await style(rect('parse'), 'fill'), colour);

  await open('server', '--reversed', '--palette=blue');
  assert.equal((await box('deflate')).y, (await box('all')).y - 18);
  assert.notEqual(await style(rect('parse'), 'fill'), colour);

  await open('hostile');
  await page.type('/<script>');
  assert.equal(await page.text('#status'), 'Frames that match: 2, 50.0% in all');
  await page.click(rect('main'));
  assert.equal(
    await page.text('[name^="]]>"] text').then((text) => text.slice(0, 11)),
    ']]></title>',
  );
  assert.deepEqual(
    await page.run(() => [window.hacked ?? 0, document.querySelectorAll('script').length]),
    [0, 1],
  );

  await open('wide');
  await page.type('/needle|hay');
  assert.match(await page.text('#status'), /, (9\d|100)\.\d% in all/);
  await page.click(rect('a3'));
  assert.equal((await box('a3')).width, 1176);
});
