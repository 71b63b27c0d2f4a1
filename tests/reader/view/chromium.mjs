// Drives the Chromium on PATH over its DevTools pipe, with real mouse and key events.
import assert from 'node:assert/strict';
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, writeFileSync} from 'node:fs';
import {resolve} from 'node:path';
import {pathToFileURL} from 'node:url';

export const wickprof = (...args) => execFileSync('wickprof', [...args, '-q']);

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
  const mouse = (type, {x, y}) =>
    send('Input.dispatchMouseEvent', {
      type,
      x,
      y,
      button: type === 'mouseMoved' ? 'none' : 'left',
      clickCount: 1,
    });

  const page = {
    async open(file) {
      const loaded = next('Page.loadEventFired');
      url = pathToFileURL(file).href;
      await send('Page.navigate', {url});
      await loaded;
    },
    async run(code, ...args) {
      const expression = `(${code})(...${JSON.stringify(args)})`;
      const reply = await send('Runtime.evaluate', {expression, returnByValue: true});
      assert.equal(reply.exceptionDetails?.exception.description, undefined);
      return reply.result.value;
    },
    text: (selector) => page.run((s) => document.querySelector(s).textContent, selector),
    /** The visible text of each match, with single spaces. */
    texts: (selector) =>
      page.run(
        (s) =>
          Array.from(document.querySelectorAll(s), (e) => e.innerText.trim().replace(/\s+/g, ' ')),
        selector,
      ),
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
      for (const type of ['mouseMoved', 'mousePressed', 'mouseReleased']) await mouse(type, point);
    },
    async press(key) {
      await send('Input.dispatchKeyEvent', {
        type: 'keyDown',
        key,
        text: key.length === 1 ? key : '',
      });
      await send('Input.dispatchKeyEvent', {type: 'keyUp', key});
    },
    async type(text) {
      for (const key of text) await page.press(key);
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
    prefer: (value) =>
      send('Emulation.setEmulatedMedia', {features: [{name: 'prefers-color-scheme', value}]}),
    async screenshot(file) {
      writeFileSync(file, (await send('Page.captureScreenshot')).data, 'base64');
    },
  };

  try {
    const {targetId} = await send('Target.createTarget', {url: 'about:blank'});
    ({sessionId} = await send('Target.attachToTarget', {targetId, flatten: true}));
    for (const domain of ['Page', 'Runtime', 'Network']) await send(`${domain}.enable`);
    await send('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      deviceScaleFactor: 1,
      mobile: false,
    });
    await page.prefer('light');
    await steps(page);
    assert.deepEqual(problems, []);
  } finally {
    browser.stdio[3].end(); // Chromium exits when its pipe closes
    await exited;
  }
}
