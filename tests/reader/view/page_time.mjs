// Steps for the page's findings, timeline and source, on the profiles that browser.c saves.
import assert from 'node:assert/strict';
import {readFileSync, utimesSync, writeFileSync} from 'node:fs';
import {withPage} from './chromium.mjs';
import {jsonOf, toolsFor} from './page_tools.mjs';

const SOURCE = `void load(void) {
    read_all();
}
void solve(void) {
    step("</script><img src=x>");
    check();
}
int main(void) {
    load();
    solve();
}
const char *unsampled = "not for sharing";
`;
writeFileSync('app.c', SOURCE);
utimesSync('app.c', 1e9, 1e9);

await withPage(async (page) => {
  const {open, rows, top, tooltip, hash} = toolsFor(page);
  const totals = () => page.texts('#types a');

  const file = await open('report', 'phases.pb');
  assert(!readFileSync(file, 'utf8').includes('read_all'), 'source is there only on request');
  assert.deepEqual(await page.texts('#findings article'), [
    'Leaks 4.00 KiB with no pointer found 100% keep gone.c:3',
    'CPU 10.0 s 60.0% solve app.c:5 40.0% load app.c:2',
    'Resident memory 20.0 MiB resident 100% live heap blocks',
    'Heap at its peak 50.0 MiB 100% keep gone.c:3',
    'Lock contention 2.00 s waited on 1 lock 100% table waiter solve app.c:6',
  ]);
  assert.deepEqual(await page.texts('#lane-titles a'), [
    'CPU max 1.25 cores',
    'Allocated max 20.0 MiB/s',
    'Lock waits max 1.00 threads',
    'Resident max 20.0 MiB',
  ]);
  assert.match(await tooltip('#brush', 0.5, 12), /CPU 0.75 cores$/);
  assert.match(await tooltip('#brush', 0.2, 84), /Resident 10.0 MiB$/);

  // A drag narrows what is below, as --from and --until do.
  await page.drag('#brush', 0.8, 0.3);
  const range = new URLSearchParams((await hash()).slice(1));
  assert.deepEqual([range.get('from'), range.get('until')], ['3s', '8s']);
  const report = jsonOf('report', 'phases.pb', '--from=3s', '--until=8s').types[0];
  assert.deepEqual([report.total, report.functions[0].self], [4.5e9, 3.5e9]);
  assert.equal(await top(), '3.50 s 77.8% 3.50 s 77.8% solve app.c:5');
  const narrowed = [
    'CPU 4.50 s',
    'Allocated 20.0 MiB',
    'Resident 20.0 MiB whole run',
    'No pointer found 4.00 KiB whole run',
    'Heap at its peak 50.0 MiB whole run',
    'Live heap 30.0 MiB whole run',
    'Time blocked 2.00 s',
    'Locks 2.00 s',
  ];
  assert.deepEqual(await totals(), narrowed);
  await page.reload();
  assert.deepEqual(await totals(), narrowed);
  await page.click('#type-inuse_space');
  assert.match(await page.text('#notes'), /the range does not narrow it/);
  await page.click('#type-locks');
  await page.drag('#brush', 0.3, 0.5); // by the handle
  assert.equal(await page.text('#range'), '5.00 s to 8.00 s');
  assert.match((await rows('locks'))[0], /^1.00 s 100% /);
  await page.travel(-1);
  assert.equal(await page.text('#range'), '3.00 s to 8.00 s');
  await page.open(file, '#from=1&until=1s500ms');
  assert.equal(await page.text('#range'), '1.00 s to 1.50 s');
  assert.match(await page.text('#notes'), /coarser than this range/);
  await page.click('#whole-run');
  assert.equal((await totals())[0], 'CPU 10.0 s');

  await page.click('#type-cpu');
  await page.click('#by-thread');
  assert.deepEqual(await page.texts('#lane-titles a'), ['solver 2 6.00 s', 'loader 1 4.00 s']);
  await page.click('#lane-1');
  assert.equal(await top(), '4.00 s 100% 4.00 s 100% load app.c:2');
  await page.click('#findings a');
  assert.match(await top(), /^4.00 KiB 100% .* keep/);

  const withSource = await open('report', 'phases.pb', '--source');
  assert(!readFileSync(withSource, 'utf8').includes('not for sharing'));
  assert.deepEqual(await rows('lines'), [
    '4 void solve(void) {',
    '4.50 s 4.50 s 5 step("</script><img src=x>");',
    '1.50 s 1.50 s 6 check();',
    '7 }',
  ]);
  await page.click('#callers a');
  assert.deepEqual((await rows('lines')).slice(1, 3), ['4.00 s 9 load();', '6.00 s 10 solve();']);
  await page.click('#type-inuse_space');
  await page.click('#functions a');
  assert.match(await page.shown('#lines caption'), /^gone.c is missing/);

  await open('report', 'stall.pb');
  assert.equal(await page.shown('#spell'), 'Stall Wait caused 4.00 s after 6.00 s, mostly in hog');
  await page.click('#spell a');
  assert.equal(await page.text('#range'), '6.00 s to 7.00 s');
  assert.match(await top(), /^4.00 s 100% .* hog/);

  await open('report', 'waits.pb');
  assert.deepEqual(await page.texts('#findings a'), [
    'Deadlock 2 threads wait for each other, in process 1',
    '3.00 s payer 2 wants ledger, held by auditor 3, in pay bank.c:5',
    '2.00 s auditor 3 wants books, held by payer 2, in audit bank.c:9',
    'Other waits 8.00 s often just idle',
    '75.0% cond',
    'waiter take queue.c:1',
    'woken by produce queue.c:3',
  ]);
  assert.equal(await page.shown('#types [aria-current=true]'), 'Still waiting 5.00 s');
  await page.click('#findings a:nth-child(3)');
  assert.equal(await top(), '2.00 s 100% 2.00 s 100% audit bank.c:9');
  await page.click('#findings article:last-child a');
  assert.deepEqual(await rows('idle'), [
    '6.00 s 75.0% - cond wait in take 100% take queue.c:1 100% produce queue.c:3',
    '2.00 s 25.0% - cond wait in peek 100% peek queue.c:2 100% produce queue.c:3',
  ]);
  await page.click('#party-1-3-0');
  assert.match(await top(), /^8.00 s 100% .* produce/);
});
