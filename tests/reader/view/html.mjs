// Steps for the HTML report, on the profiles that browser.c saves.
import assert from 'node:assert/strict';
import {wickprof, withPage} from './chromium.mjs';

await withPage(async (page) => {
  async function open(profile) {
    wickprof('report', `${profile}.pb`, '-o', `${profile}.html`);
    await page.open(`${profile}.html`);
  }
  const rows = (table) => page.texts(`#${table} tbody tr`);
  const top = async () => (await rows('functions'))[0];
  const onFlame = (across, level) => ['#flame', across, level * 19 + 9];
  async function tooltip(across, level) {
    await page.hover(...onFlame(across, level));
    return (await page.texts('#tooltip'))[0];
  }
  const paper = () => page.run(() => getComputedStyle(document.body).backgroundColor);

  await open('server');
  assert.equal((await page.texts('#types button')).length, 10);
  assert.equal(await top(), '5.00 s 50.0% 7.00 s 70.0% parse parse.c:12');
  assert.deepEqual(await rows('callers'), ['7.00 s 100% serve']);
  assert.deepEqual(await rows('callees'), ['2.00 s 28.6% hash']);
  await page.click('#functions tbody tr:nth-child(3)');
  assert.equal(await page.text('#selected'), 'walk');
  assert.deepEqual((await rows('callers')).sort(), ['1.50 s 100% main', '1.50 s 100% walk']);

  await page.click('#by-name');
  assert.match(await top(), /compress/);
  await page.click('#by-name');
  assert.match(await top(), /1.50 s 15.0% 1.50 s 15.0% walk/);
  await page.click('#by-self');

  assert.equal(await tooltip(0.4, 4), 'hash 2.00 s · 20.0% · server · inlined');
  await page.click(...onFlame(0.05, 2));
  assert.equal(await page.text('#selected'), 'compress');
  assert.match(await tooltip(0.6, 3), /^deflate 1.00 s/);
  await page.click('#reset');
  assert.match(await tooltip(0.6, 3), /^parse/);
  const pixel = (across, level) =>
    page.run(
      (across, y) => {
        const canvas = document.getElementById('flame');
        return canvas
          .getContext('2d')
          .getImageData(canvas.width * across, y, 1, 1)
          .data.join();
      },
      across,
      level * 19 + 9,
    );
  assert.equal(await pixel(0.9, 4), '0,0,0,0');

  await page.type('/walk|hash');
  assert.equal(await page.text('#matched'), 'Matched: 3.50 s, 35.0%');
  assert.equal((await rows('functions')).length, 2);
  assert.equal(await pixel(0.45, 4), '232,121,249,255');
  await page.press('Escape');

  await page.choose('#facet-process', 'helper 20');
  assert.equal(await top(), '1.00 s 66.7% 1.00 s 66.7% deflate libz.so.1');
  await page.choose('#facet-process', 'Any');
  await page.choose('#facet-thread', 'main 10');
  assert.deepEqual(await page.texts('#type-cpu'), ['CPU 1.50 s']);
  await page.click('#type-locks');
  assert.deepEqual(await rows('locks'), [
    '800 ms 100% 40 cache_lock mutex 100% stats cache.c:95 100% lookup cache.c:60',
  ]);
  await page.choose('#facet-thread', 'Any');
  assert.match(
    (await rows('locks'))[0],
    /^800 ms 80.0% 40 cache_lock mutex 75.0% evict cache.c:80/,
  );
  assert.deepEqual(await rows('idle'), ['90.0 s 100% 3 cond 100% next_job pool.c:14']);
  await page.click('.party');
  assert.equal(await page.text('#selected'), 'evict');
  assert.match(await top(), /^600 ms 75.0%/);

  await page.click('#type-alloc_space');
  assert.match(await top(), /^70.0 MiB .* reply server.c:50/);
  await page.click('#wrappers input');
  assert.match(await top(), /^70.0 MiB .* operator new/);
  await page.click('#type-inuse_space');
  assert.deepEqual(await page.texts('#type-inuse_space'), ['Live heap, 1 of 2 10.0 MiB']);
  await page.choose('#part', 'sh 30, at exit');
  assert.match(await top(), /^2.00 KiB 100% .* child/);

  const light = await paper();
  await page.click('#theme');
  const dark = await paper();
  assert.notEqual(dark, light);
  await page.prefer('dark');
  await open('server');
  assert.equal(await paper(), dark);

  await open('hostile');
  assert.match(await top(), /<\/script><script>window.hacked=1<\/script>/);
  assert.match(await tooltip(0.3, 2), /<script>/);
  await page.choose('#facet-thread', '<img');
  await page.click('#type-locks');
  assert.match((await rows('locks'))[0], /<\/td><script>/);
  assert.deepEqual(
    await page.run(() => [
      window.hacked ?? 0,
      document.querySelectorAll('script, img, svg, i').length,
    ]),
    [0, 2],
  );

  await open('wide');
  assert.deepEqual(await page.texts('#type-cpu'), ['CPU 100 s']);
  assert.equal((await rows('functions')).length, 200);
  await page.click('#more');
  assert.equal((await rows('functions')).length, 400);
  await page.type('/needle');
  assert.equal(await page.text('#matched'), 'Matched: 10.0 s, 10.0%');
  await page.choose('#facet-thread', 'even');
  assert.equal(await page.text('#matched'), 'Matched: 10.0 s, 20.0%');
  await page.click(...onFlame(0.5, 2));
  assert.match(await tooltip(0.01, 2), /^a3 /);
});
