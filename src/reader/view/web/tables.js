// The HTML report's tables. Users' text only ever becomes text nodes.

/**
 * @param {string} tag @param {object} properties @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} className @param {string} text @param {string} [title] @returns {HTMLElement} */
const cell = (className, text, title = '') => element('td', {className, title}, text);

/** @param {number} part @param {number} whole @returns {HTMLElement} */
function shareCell(part, whole) {
  const made = cell('number share', percent(part, whole));
  made.style.setProperty('--share', whole ? percent(Math.abs(part), whole) : '0%');
  return made;
}

/** @param {Data} data @param {number} id @param {string} [tag] @returns {HTMLElement} */
function functionName(data, id, tag = 'td') {
  const [name, short] = data.functions[id];
  return element(tag, {className: 'name keep-end', title: name}, element('bdi', {}, short || name));
}

/**
 * Lets the mouse and the keyboard choose an element.
 * @param {HTMLElement} target @param {() => void} choose @returns {HTMLElement}
 */
function choosable(target, choose) {
  target.tabIndex = 0;
  target.onclick = choose;
  target.onkeydown = (event) => event.key === 'Enter' && choose();
  return target;
}

/**
 * @param {HTMLElement} table @param {[className: string, text: Node | string][]} heads
 * @param {HTMLElement[]} rows
 */
function fillTable(table, heads, rows) {
  const head = heads.map(([className, text]) => element('th', {className}, text));
  const none = element(
    'tr',
    {},
    element('td', {className: 'empty', colSpan: heads.length}, 'None'),
  );
  table.replaceChildren(
    element('thead', {}, element('tr', {}, ...head)),
    element('tbody', {}, ...(rows.length ? rows : [none])),
  );
}

/** @typedef {{key: 'self' | 'total' | 'name' | 'place', descending: boolean}} Sort */

/**
 * @param {Data} data @param {Sums} sums @param {Sort} sort @param {boolean[] | null} matches
 * @returns {number[]} the functions that have a cost and match, in order
 */
function rankFunctions(data, {self, total, places}, {key, descending}, matches) {
  /** @type {(a: string, b: string) => number} */
  const byText = (a, b) => Number(a > b) - Number(a < b);
  /** @type {Record<Sort['key'], (a: number, b: number) => number>} */
  const orders = {
    self: (a, b) => self[a] - self[b] || total[a] - total[b],
    total: (a, b) => total[a] - total[b] || self[a] - self[b],
    name: (a, b) => byText(data.functions[a][0], data.functions[b][0]),
    place: (a, b) => byText(places[a], places[b]),
  };
  return Array.from(total.keys())
    .filter((id) => total[id] && (!matches || matches[id]))
    .sort((a, b) => (descending ? orders[key](b, a) : orders[key](a, b)));
}

/**
 * @param {HTMLElement} table @param {Data} data @param {Sums} sums @param {Unit} unit
 * @param {{ids: number[], sort: Sort, onSort: (key: Sort['key']) => void,
 *          onSelect: (id: number) => void}} view
 */
function fillFunctions(table, data, sums, unit, {ids, sort, onSort, onSelect}) {
  /** @type {(key: Sort['key'], text: string) => HTMLElement} */
  const sorter = (key, text) =>
    element('button', {id: `by-${key}`, onclick: () => onSort(key)}, text);
  const rows = ids.map((id) =>
    choosable(
      element(
        'tr',
        {id: `function-${id}`},
        cell('number', amount(sums.self[id], unit)),
        shareCell(sums.self[id], sums.whole),
        cell('number', amount(sums.total[id], unit)),
        shareCell(sums.total[id], sums.whole),
        functionName(data, id),
        cell('place', sums.places[id], data.functions[id][2]),
      ),
      () => onSelect(id),
    ),
  );
  fillTable(
    table,
    [
      ['number', sorter('self', 'Self')],
      ['number share', '%'],
      ['number', sorter('total', 'Total')],
      ['number share', '%'],
      ['name', sorter('name', 'Function')],
      ['place', sorter('place', 'Where')],
    ],
    rows,
  );
  table
    .querySelector(`#by-${sort.key}`)
    ?.parentElement?.setAttribute('aria-sort', sort.descending ? 'descending' : 'ascending');
}

const MOST_NEIGHBOURS = 100,
  MOST_LOCKS = 200,
  MOST_PARTIES = 5;

/**
 * @param {HTMLElement} table @param {Data} data @param {Float64Array} costs by function
 * @param {{heading: string, whole: number, unit: Unit, onSelect: (id: number) => void}} view
 */
function fillNeighbours(table, data, costs, {heading, whole, unit, onSelect}) {
  const ids = Array.from(costs.keys())
    .filter((id) => costs[id])
    .sort((a, b) => costs[b] - costs[a]);
  const rows = ids
    .slice(0, MOST_NEIGHBOURS)
    .map((id) =>
      choosable(
        element(
          'tr',
          {},
          cell('number', amount(costs[id], unit)),
          shareCell(costs[id], whole),
          functionName(data, id),
        ),
        () => onSelect(id),
      ),
    );
  const cut = ids.length > rows.length ? ` (${rows.length} of ${ids.length})` : '';
  fillTable(
    table,
    [
      ['number', 'Total'],
      ['number share', '%'],
      ['name', heading + cut],
    ],
    rows,
  );
}

/**
 * @param {HTMLElement} table @param {Data} data @param {LockSums[]} locks
 * @param {(id: number, role: number) => void} onSelect
 */
function fillLocks(table, data, locks, onSelect) {
  const whole = locks.reduce((sum, lock) => sum + lock.weight, 0);
  const roles = [0, 1, 2].filter((role) => locks.some((lock) => lock.roles[role].size));
  /** @param {number} site a bare library is not worth its room here */
  const lineOf = (site) => (/:\d+$/.test(data.sitePlaces[site]) ? data.sitePlaces[site] : '');
  /** @type {(lock: LockSums, role: number) => HTMLElement} */
  const parties = (lock, role) => {
    const sites = Array.from(lock.roles[role]).sort((a, b) => b[1] - a[1]);
    const sum = sites.reduce((all, [, cost]) => all + cost, 0);
    return element(
      'td',
      {},
      ...sites
        .slice(0, MOST_PARTIES)
        .map(([site, cost]) =>
          choosable(
            element(
              'div',
              {className: 'party'},
              element('span', {className: 'number'}, percent(cost, sum)),
              functionName(data, data.siteFunctions[site], 'span'),
              element('span', {className: 'place'}, lineOf(site)),
            ),
            () => onSelect(data.siteFunctions[site], role),
          ),
        ),
    );
  };
  const rows = locks
    .slice(0, MOST_LOCKS)
    .map((lock) =>
      element(
        'tr',
        {},
        cell('number', lock.time ? amount(lock.time, 'time') : '-'),
        shareCell(lock.weight, whole),
        cell('number', lock.count ? amount(lock.count, 'count') : '-'),
        element(
          'td',
          {className: 'name', title: lock.name},
          lock.name,
          ' ',
          element('small', {}, lock.kind),
        ),
        ...roles.map((role) => parties(lock, role)),
      ),
    );
  const cut = locks.length > rows.length ? ` (${rows.length} of ${locks.length})` : '';
  fillTable(
    table,
    [
      ['number', 'Waited'],
      ['number share', '%'],
      ['number', 'Waits'],
      ['name', (locks[0]?.contended === false ? 'Kind' : 'Lock') + cut],
      ...roles.map(
        (role) => /** @type {[string, string]} */ (['', ['Held by', 'Waiter', 'At'][role]]),
      ),
    ],
    rows,
  );
}
