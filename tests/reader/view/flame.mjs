// Steps for the flame graph SVG, on the profiles that browser.c saves.
import assert from 'node:assert/strict';
import {writeFileSync} from 'node:fs';
import {wickprof, withPage} from './chromium.mjs';
import {NAME_SEARCHES} from './page_tools.mjs';

await withPage(async (page) => {
  async function open(profile, ...flags) {
    const file = `${profile}${flags.length}.svg`;
    wickprof('report', `${profile}.pb`, '-o', file, ...flags);
    await page.open(file);
    await nameFrames();
  }
  /** For selectors. */
  async function nameFrames() {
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
  await page.click(rect('parse'));
  const zoomedSearch = 'Frames that match: 1, 28.6% of the zoomed part';
  await page.hover('#heading');
  assert.equal(await page.text('#status'), zoomedSearch);
  await page.reload();
  await nameFrames();
  assert.equal(await page.text('#status'), zoomedSearch);
  assert.equal((await box('parse')).width, 1176);
  await page.travel(-1);
  assert.equal((await box('deflate')).width, 118);
  await page.press('Escape');
  assert.equal(await style(rect('parse'), 'fill'), colour);

  await open('server');
  await page.press('Tab', 'ArrowUp', 'ArrowLeft', 'ArrowUp');
  assert.equal(await page.text('#status'), '1.50 s, 15.0%: compress');
  await page.press('Enter');
  assert.equal((await box('compress')).width, 1176);
  await page.press('Tab');
  assert.equal(await page.run(() => document.activeElement.id), 'search');

  await page.prefer('dark');
  assert.equal(await style('#paper', 'fill'), 'rgb(22, 24, 29)');
  assert.equal(await style('[name="main"] text', 'fill'), 'rgb(255, 255, 255)');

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

  await open('names', `--title=${'A long title. '.repeat(20)}`);
  assert((await page.run(() => document.getElementById('heading').getBBox().width)) < 1176);
  for (const [query, share] of NAME_SEARCHES) {
    await page.search(query);
    assert.equal((await page.text('#status')).split(', ')[1], `${share} in all`, query);
  }
  await page.search('/(/');
  assert.match(await page.text('#status'), /not a valid/);
  await page.click(rect('main'));
  assert.match(await page.text('[name^="bool std::operator<"] text'), /^(std::)?operator<$/);

  const callers = Array.from({length: 4000}, (_, i) => `main;caller${i};malloc 1\n`);
  const deep = Array.from({length: 200}, (_, i) => `f${i}`).join(';');
  writeFileSync('narrow.pb', `${callers.join('')}main;work 15000\nmain;${deep} 1000\n`);
  await open('narrow');
  await page.until(() => scrollY > 0 && document.getElementById('bar').hasAttribute('transform'));
  for (const selector of [rect('all'), '#heading', '#search']) {
    const {y} = await page.run(
      (s) => document.querySelector(s).getBoundingClientRect().toJSON(),
      selector,
    );
    assert(y >= 0 && y < 1000, `${selector} is at ${y}`);
  }
  await page.type('/malloc');
  assert.equal(await page.text('#status'), 'Frames that match: 4000, 20.0% in all');

  await open('wide');
  await page.type('/needle');
  assert.match(
    await page.text('#status'),
    /, 10.0% in all; another \d+.\d% is too narrow to search/,
  );
});
