// Drives the Chromium on PATH over its DevTools pipe, with real mouse and key events.
import assert from 'node:assert/strict';
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, writeFileSync} from 'node:fs';
import {resolve} from 'node:path';
import {pathToFileURL} from 'node:url';

export const wickprof = (...args) => execFileSync('wickprof', [...args, '-q']);

const KEY_CODES = {
  Tab: 9,
  Enter: 13,
  Escape: 27,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
};
const SHIFT = 8;

/** Runs `steps` on a page, and fails if the page threw or asked for anything but its own file. */
export async function withPage(steps, {width = 1400, height = 1000} = {}) {
  const browser = spawn(
    'chromium',
    [
      '--headless',
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-sync',
      '--disable-background-networking',
      '--disable-component-update',
      '--remote-debugging-pipe',
      '--host-resolver-rules=MAP * ~NOTFOUND',
      `--user-data-dir=${resolve(mkdtempSync('chromium-'))}`,
      ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
    ],
    {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']},
  );
  const exited = once(browser, 'exit');
  const waiting = new Map(),
    problems = [];
  let lastId = 0,
    unread = '',
    sessionId,
    url;

  browser.stdio[4].setEncoding('utf8').on('data', (chunk) => {
    const messages = (unread + chunk).split('\0');
    unread = messages.pop();
    for (const message of messages.map((text) => JSON.parse(text))) {
      const {method, params} = message;
      if (method === 'Runtime.exceptionThrown') problems.push(params.exceptionDetails);
      if (method === 'Network.requestWillBeSent' && params.request.url !== url)
        problems.push(params.request.url);
      waiting.get(message.id ?? method)?.(message);
    }
  });
  const next = (key) => new Promise((done) => waiting.set(key, done));
  async function send(method, params = {}) {
    const reply = next(++lastId);
    browser.stdio[3].write(JSON.stringify({id: lastId, method, params, sessionId}) + '\0');
    const {result, error} = await reply;
    assert.equal(error, undefined);
    return result;
  }
  const mouse = (type, {x, y}, isHeld = type !== 'mouseMoved') =>
    send('Input.dispatchMouseEvent', {type, x, y, button: isHeld ? 'left' : 'none', clickCount: 1});
  async function load(method, params) {
    const loaded = next('Page.loadEventFired');
    await send(method, params);
    await loaded;
  }

  const page = {
    /** Loads a file afresh, as a link from elsewhere would. */
    async open(file, hash = '') {
      if (url === pathToFileURL(file).href) await page.leave();
      url = pathToFileURL(file).href;
      await load('Page.navigate', {url: url + hash});
    },
    leave: () => load('Page.navigate', {url: (url = 'about:blank')}),
    reload: () => load('Page.reload'),
    /** Back or Forward, within the page. */
    travel: (steps) =>
      page.run(
        (steps) =>
          new Promise((done) => {
            addEventListener('popstate', () => done(), {once: true});
            history.go(steps);
          }),
        steps,
      ),
    /** Waits for the page's timers that are due. */
    settle: () => page.run(() => new Promise((done) => setTimeout(done))),
    /** Waits until a function gives something true. A test that hangs here times out. */
    async until(code, ...args) {
      while (!(await page.run(code, ...args))) await page.settle();
    },
    async run(code, ...args) {
      const expression = `(${code})(...${JSON.stringify(args)})`;
      const reply = await send('Runtime.evaluate', {
        expression,
        returnByValue: true,
        awaitPromise: true,
      });
      assert.equal(reply.exceptionDetails?.exception.description, undefined);
      return reply.result.value;
    },
    text: (selector) => page.run((s) => document.querySelector(s).textContent, selector),
    /** The visible text of each match, with single spaces. */
    texts: (selector) =>
      page.run(
        (s) =>
          Array.from(document.querySelectorAll(s))
            .filter((e) => e.checkVisibility())
            .map((e) => e.innerText.trim().replace(/\s+/g, ' ')),
        selector,
      ),
    /** That of the first match, or undefined. */
    shown: async (selector) => (await page.texts(selector))[0],
    /** A point in an element: its middle, or a share of its width and some pixels down. */
    point: (selector, across = 0.5, down = null) =>
      page.run(
        (s, across, down) => {
          const element = document.querySelector(s);
          element.scrollIntoView({block: 'nearest'});
          const {x, y, width, height} = element.getBoundingClientRect();
          return {x: x + width * across, y: y + (down ?? height / 2)};
        },
        selector,
        across,
        down,
      ),
    hover: async (...where) => mouse('mouseMoved', await page.point(...where)),
    async click(...where) {
      const point = await page.point(...where);
      await mouse('mouseMoved', point);
      await page.clickAt(point);
    },
    async clickAt(point) {
      for (const type of ['mousePressed', 'mouseReleased']) await mouse(type, point);
    },
    /** From one share of an element's width to another. */
    async drag(selector, from, to) {
      const [start, end] = [await page.point(selector, from), await page.point(selector, to)];
      await mouse('mouseMoved', start);
      await mouse('mousePressed', start);
      await mouse('mouseMoved', {x: (start.x + end.x) / 2, y: start.y}, true);
      await mouse('mouseMoved', end, true);
      await mouse('mouseReleased', end);
    },
    /** Each key may start with "Shift+". */
    async press(...keys) {
      for (const name of keys) {
        const key = name.replace(/^Shift\+/, '');
        const event = {
          key,
          windowsVirtualKeyCode: KEY_CODES[key],
          modifiers: key === name ? 0 : SHIFT,
        };
        const text = key === 'Enter' ? '\r' : key.length === 1 ? key : '';
        await send('Input.dispatchKeyEvent', {type: 'keyDown', text, ...event});
        await send('Input.dispatchKeyEvent', {type: 'keyUp', ...event});
      }
      await page.settle();
    },
    type: (text) => page.press(...text),
    /** Replaces the text of the search box. */
    async search(text) {
      await page.click('#search', 0.1);
      await page.run(() => document.getElementById('search').select());
      await send('Input.insertText', {text});
      await page.settle();
    },
    /** A menu's list is drawn outside the page, so this chooses as the browser would. */
    choose: (selector, label) =>
      page.run(
        (s, label) => {
          const menu = document.querySelector(s);
          Array.from(menu.options).find(({text}) => text.startsWith(label)).selected = true;
          menu.dispatchEvent(new Event('change'));
        },
        selector,
        label,
      ),
    /** In milliseconds, for the process that runs the page's script and draws it. */
    async cpuTime() {
      await send('Performance.enable');
      const {metrics} = await send('Performance.getMetrics');
      return 1000 * metrics.find(({name}) => name === 'ProcessTime').value;
    },
    prefer: (value) =>
      send('Emulation.setEmulatedMedia', {features: [{name: 'prefers-color-scheme', value}]}),
    resize: (width, height) =>
      send('Emulation.setDeviceMetricsOverride', {
        width,
        height,
        deviceScaleFactor: 1,
        mobile: false,
      }),
    async screenshot(file) {
      writeFileSync(file, (await send('Page.captureScreenshot')).data, 'base64');
    },
  };

  try {
    const {targetId} = await send('Target.createTarget', {url: 'about:blank'});
    ({sessionId} = await send('Target.attachToTarget', {targetId, flatten: true}));
    for (const domain of ['Page', 'Runtime', 'Network']) await send(`${domain}.enable`);
    await page.resize(width, height);
    await page.prefer('light');
    await steps(page);
    assert.deepEqual(problems, []);
  } finally {
    browser.stdio[3].end(); // Chromium exits when its pipe closes
    await exited;
  }
}
