// Steps for the page's figures, names and address, on the profiles that browser.c saves.
import assert from 'node:assert/strict';
import {withPage} from './chromium.mjs';
import {NAME_SEARCHES, toolsFor} from './page_tools.mjs';

await withPage(async (page) => {
  const {open, rows, top, onFlame, tooltip, pixel, options, value, hash} = toolsFor(page);

  // Functions, and the graph.
  const server = await open('report', 'server.pb');
  assert.deepEqual(await page.texts('#timeline'), []);
  assert.equal(await top(), '5.00 s 50.0% 7.00 s 70.0% parse parse.c:12');
  assert.deepEqual(await rows('callers'), ['7.00 s 100% serve']);
  assert.deepEqual(await rows('callees'), ['2.00 s 28.6% hash']);
  assert.deepEqual(await rows('lines'), ['4.00 s 4.00 s 12', '2.00 s 40', '1.00 s 1.00 s 99']);
  await page.click('#functions tbody tr:nth-child(3)');
  assert.equal(await page.text('#selected'), 'walk');
  assert.deepEqual((await rows('callers')).sort(), ['1.50 s 100% main', '1.50 s 100% walk']);
  await page.click('#by-name');
  assert.match(await top(), /compress/);
  await page.click('#by-self');
  assert.equal(await tooltip(...onFlame(0.4, 4)), 'hash 2.00 s, 20.0% · server · inlined');
  assert.deepEqual(await pixel(0.9, 4), [0, 0, 0, 0]);

  // A zoom narrows the table and the search, and Back undoes it.
  await page.type('/deflate|hash');
  assert.equal(await page.text('#matched'), 'Matched 3.00 s, 30.0%');
  assert.equal((await rows('functions')).length, 2);
  assert.deepEqual(await pixel(0.45, 4), [232, 121, 249, 255]);
  await page.click(...onFlame(0.05, 2));
  assert.equal(await page.text('#selected'), 'compress');
  assert.equal(await page.text('#matched'), 'Matched 1.00 s, 66.7%');
  assert.match(await tooltip(...onFlame(0.6, 3)), /^deflate 1.00 s/);
  await page.travel(-1);
  assert.match(await tooltip(...onFlame(0.6, 3)), /^parse/);
  assert.equal(await value('#search'), 'deflate|hash');
  await page.travel(-1);
  assert.equal(await value('#search'), '');

  // Menus rank their choices, and agree with the figures after Back, Forward, a reload and a link.
  assert.deepEqual(await options('#menu-thread'), [
    'Any thread',
    'worker 11: 7.00 s',
    'main 10: 1.50 s',
    'helper 20: 1.50 s',
  ]);
  await page.choose('#menu-thread', 'helper');
  assert.equal(await top(), '1.00 s 66.7% 1.00 s 66.7% deflate libz.so.1');
  assert.equal(await page.text('#selected'), 'deflate', 'walk is not in this thread');
  await page.search('deflate');
  await page.click(...onFlame(0.1, 3));
  const view = async () => [
    await value('#menu-thread'),
    await value('#search'),
    ...(await page.texts('#type-cpu, #zoomed, #matched')),
  ];
  const narrowed = [
    'helper 20',
    'deflate',
    'CPU 1.50 s',
    'Matched 1.00 s, 100%',
    'Zoomed to 1.00 s, 66.7%',
  ];
  assert.deepEqual(await view(), narrowed);
  await page.travel(-3);
  assert.deepEqual(await view(), ['', '', 'CPU 10.0 s']);
  await page.travel(3);
  assert.deepEqual(await view(), narrowed);
  await page.reload();
  assert.deepEqual(await view(), narrowed);
  await page.open(server, await hash());
  assert.deepEqual(await view(), narrowed);
  await page.open(server, '#type=x&zoom=9.z&function=%&from=1s&sort=__proto__&part=y');
  assert.match(await top(), /^5.00 s 50.0% .* parse/);

  // Locks.
  await page.click('#type-locks');
  const second =
    '200 ms 20.0% 5 0x7f00 in evict rwlock 100% evict cache.c:80 100% write_log log.c:9';
  assert.deepEqual(await rows('locks'), [
    '800 ms 80.0% 40 cache_lock mutex 75.0% evict cache.c:80 25.0% stats cache.c:95 100% lookup cache.c:60',
    second,
  ]);
  assert.deepEqual(await rows('idle'), [
    '90.0 s 100% 3 cond wait in next_job 100% next_job pool.c:14',
  ]);
  await page.search('7f00');
  assert.deepEqual(await rows('locks'), [second]);
  await page.click('#party-1-0-0');
  assert.match(await top(), /^95.0 ms 100% .* evict/);
  assert.deepEqual(await rows('callers'), ['95.0 ms 100% flush']);
  await page.click('#unfocus');
  await page.click('#type-cpu');
  assert.equal(await page.shown('#type-cpu'), 'CPU 10.0 s any lock');
  assert.match(await page.text('#notes'), /^CPU is not recorded by lock/);
  await page.click('#type-locks');
  await page.click('#lock-0');
  assert.match(await top(), /^800 ms 100% .* lookup/);
  await page.click('#type-locks');
  await page.click('#lock-2');
  assert.match(await top(), /^90.0 s 100% .* next_job/);
  await page.click('#findings article:last-child a:nth-child(3)');
  assert.match(await top(), /^600 ms 100% .* evict/);

  // Wrappers, and processes that are not added up.
  await page.open(server, '#type=alloc_space');
  assert.match(await top(), /^70.0 MiB .* reply server.c:50/);
  await page.click('#wrappers');
  assert.match(await top(), /^70.0 MiB .* operator new/);
  await page.click('#type-inuse_space');
  assert.equal(await page.shown('#type-inuse_space'), 'Live heap, 1 of 2 10.0 MiB');
  await page.click('#measure-inuse_objects');
  await page.choose('#menu-part', 'running');
  assert.match(await top(), /^100 100% /);
  await page.choose('#menu-part', 'sh 30, at exit');
  await page.click('#measure-inuse_space');
  assert.match(await top(), /^2.00 KiB 100% .* child/);

  await open('report', 'server.pb', '--sort=total', '--reversed');
  assert.match(await top(), /^5.00 s 50.0% 7.00 s 70.0% parse/);
  assert.match((await rows('functions'))[1], /^0 0.0% 7.00 s/);
  assert.match(await tooltip(...onFlame(0.5, 1)), /^parse 5.00 s/);

  await open('report', 'server.pb', '--wrapper=parse');
  assert.equal(await top(), '7.00 s 70.0% 7.00 s 70.0% serve server.c:30');

  const paper = () => page.run(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await paper();
  await page.click('#theme');
  const dark = await paper();
  assert.notEqual(dark, light);
  await page.prefer('dark');
  await open('report', 'names.pb');
  assert.equal(await paper(), dark);

  const names = await page.texts('#functions .function');
  assert.deepEqual(names.slice(1, 4), [
    'std::operator<',
    'Pool::grow <int>::grow<true>(long)',
    'Pool::grow <char>::grow<true>(long)',
  ]);
  const endsInView = await page.run(() => {
    const place = document.querySelector('#functions tr:nth-child(3) .place');
    const [box, text] = [place, place.firstChild].map((one) => one.getBoundingClientRect());
    return text.width > box.width && text.right <= box.right + 1;
  });
  assert(endsInView, 'a long file name keeps its line number');
  for (const [query, share] of NAME_SEARCHES) {
    await page.search(query);
    assert.equal((await page.text('#matched')).split(', ')[1], share, query);
  }

  await open('report', 'hostile.pb');
  assert.match(await top(), /<\/script><script>window.hacked=1<\/script>/);
  assert.match(await tooltip(...onFlame(0.3, 2)), /<script>/);
  await page.choose('#menu-thread', '<img');
  await page.click('#type-locks');
  assert.match((await rows('locks'))[0], /<\/td><script>/);
  assert.deepEqual(
    await page.run(() => [
      window.hacked ?? 0,
      document.querySelectorAll('script, img, svg, i').length,
    ]),
    [0, 2],
  );

  const wide = await open('report', 'wide.pb');
  assert.equal((await rows('functions')).length, 30);
  await page.click('#more');
  assert.equal((await rows('functions')).length, 90);
  await page.type('/needle');
  assert.equal(await page.text('#matched'), 'Matched 1.00 s, 10.0%');
  await page.choose('#menu-thread', 'even');
  assert.equal(await page.text('#matched'), 'Matched 1.00 s, 20.0%');
  await page.open(wide, '#function=a3');
  const isInView = await page.run(() => {
    const [row, box] = ['#functions [aria-current=true]', '#functions-scroller'].map((s) =>
      document.querySelector(s).getBoundingClientRect(),
    );
    return row.top >= box.top && row.bottom <= box.bottom;
  });
  assert(isInView, 'a function from far down the table is brought into view');
});
