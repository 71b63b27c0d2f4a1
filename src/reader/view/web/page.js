// The HTML report: its state, and what each control changes.

/** @param {string} id @returns {HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const PAGE_OF_ROWS = 200,
  LOCKS_HUE = 223;

/** @type {Data} */
const data = JSON.parse(String(byId('data').textContent));
const columns = data.columns.sort((a, b) => a.order - b.order);
const tree = new Tree(data);
const flame = new FlameCanvas(/** @type {HTMLCanvasElement} */ (byId('flame')), data, tree);
const search = /** @type {HTMLInputElement} */ (byId('search'));
const partMenu = /** @type {HTMLSelectElement} */ (byId('part'));
const skipWrappers = /** @type {HTMLInputElement} */ (byId('wrappers').firstElementChild);
const darkScheme = window.matchMedia('(prefers-color-scheme: dark)');

const state = {
  column: columns.find((column) => column.main) ?? columns[0],
  showsLocks: false,
  part: 0,
  /** By facet, the choice made, or -1. */
  choices: data.facets.map(() => -1),
  zoomed: 0,
  selected: 0,
  /** @type {Sort} */
  sort: {key: 'self', descending: true},
  rowCount: PAGE_OF_ROWS,
  /** @type {boolean[] | null} by function */
  matches: null,
  dark: darkScheme.matches,
};
/** @type {Sums} */
let sums;

/** @returns {Filter} */
function currentFilter() {
  const active = data.facets
    .map(({bySample}, i) => ({bySample, choice: state.choices[i]}))
    .filter(({choice}) => choice >= 0);
  return (sample) => active.every(({bySample, choice}) => bySample[sample] === choice);
}

/**
 * The parts that the filter leaves something of, and the one that is shown.
 * @param {Column} column @param {Filter} passes
 */
function partsOf(column, passes) {
  const left = column.parts
    .map((part, index) => ({part, index, total: partTotal(column, part, passes)}))
    .filter(({total}) => total || column.parts.length === 1);
  const chosen = left.find(({index}) => column === state.column && index === state.part);
  return {left, shown: chosen ?? left.at(0)};
}

/** @param {Filter} passes @param {LockSums[]} contended */
function showTypes(passes, contended) {
  /**
   * @param {string} id @param {string} title @param {string} total @param {boolean} pressed
   * @param {() => void} choose
   */
  const card = (id, title, total, pressed, choose) =>
    element(
      'button',
      {id: `type-${id}`, title: id, ariaPressed: String(pressed), onclick: choose},
      element('span', {}, title),
      element('b', {}, total),
    );
  const cards = columns.map((column) => {
    const {left, shown} = partsOf(column, passes);
    return card(
      column.name,
      column.title + (left.length > 1 ? `, 1 of ${left.length}` : ''),
      amount(shown?.total ?? 0, column.unit),
      !state.showsLocks && column === state.column,
      () => change({column, showsLocks: false, part: 0, zoomed: 0, selected: 0}),
    );
  });
  const waited = amount(
    contended.reduce((sum, lock) => sum + lock.weight, 0),
    data.waitsAreTimed ? 'time' : 'count',
  );
  if (data.hasWaits)
    cards.push(
      card('locks', 'Lock table', waited, state.showsLocks, () => change({showsLocks: true})),
    );
  const focused = document.activeElement?.id;
  byId('types').replaceChildren(...cards);
  cards.find(({id}) => id === focused)?.focus();
}

/** @param {Filter} passes */
function addUp(passes) {
  const {column} = state,
    {left, shown} = partsOf(column, passes);
  partMenu.replaceChildren(
    ...left.map(
      ({part, index, total}) =>
        new Option(
          `${part.name || 'Running processes'}: ${amount(total, column.unit)}`,
          String(index),
          false,
          index === shown?.index,
        ),
    ),
  );
  partMenu.hidden = state.showsLocks || !left.some(({part}) => part.name);
  byId('note').textContent = state.showsLocks ? '' : (shown?.part.note ?? '');
  sums = new Sums(data, tree, column, shown?.part, passes, skipWrappers.checked);
  if (!sums.byNode[state.zoomed]) state.zoomed = 0;
}

function showFlame() {
  byId('reset').hidden = !state.zoomed;
  if (!state.showsLocks) flame.draw(sums, state.column, state);
}

/** @param {number} id */
function select(id) {
  state.selected = id;
  document.querySelector('tr.selected')?.classList.remove('selected');
  document.getElementById(`function-${id}`)?.classList.add('selected');
  byId('selected').textContent = byId('selected').title = id ? data.functions[id][0] : '';
  const view = {whole: sums.total[id], unit: state.column.unit, onSelect: select};
  const none = new Float64Array();
  fillNeighbours(byId('callers'), data, id ? sums.callers(id) : none, {
    ...view,
    heading: 'Called by',
  });
  fillNeighbours(byId('callees'), data, id ? sums.callees(id) : none, {...view, heading: 'Calls'});
  showFlame();
}

function showFunctions() {
  const {sort, matches, column} = state;
  const ranked = rankFunctions(data, sums, sort, matches),
    ids = ranked.slice(0, state.rowCount);
  /** @param {Sort['key']} key */
  const onSort = (key) => {
    const descending = key === sort.key ? !sort.descending : key === 'self' || key === 'total';
    state.sort = {key, descending};
    showFunctions();
    byId(`by-${key}`).focus();
  };
  fillFunctions(byId('functions'), data, sums, column.unit, {ids, sort, onSort, onSelect: select});
  byId('shown').textContent = `${ids.length} of ${ranked.length}`;
  byId('more').hidden = ids.length === ranked.length;
  const matched = matches ? sums.matching(matches) : 0;
  byId('matched').textContent = matches
    ? `Matched: ${amount(matched, column.unit)}, ${percent(matched, sums.whole)}`
    : '';
  select(sums.total[state.selected] ? state.selected : (ids[0] ?? 0));
}

/** @param {LockSums[]} locks */
function showLocks(locks) {
  const matchesName = matcherFor(search.value),
    {matches} = state;
  const shown = locks.filter(
    (lock) =>
      !matches ||
      matchesName(lock.name) ||
      lock.roles.some((sites) =>
        Array.from(sites.keys()).some((site) => matches[data.siteFunctions[site]]),
      ),
  );
  /** @param {number} selected @param {number} role */
  const open = (selected, role) => {
    const prefix = role === 0 ? /^(mutex_|delay|contentions)/ : /^(block_|delay|contentions)/;
    const column = columns.find(({name}) => prefix.test(name)) ?? state.column;
    change({column, selected, showsLocks: false, zoomed: 0});
  };
  fillLocks(
    byId('locks'),
    data,
    shown.filter((lock) => lock.contended),
    open,
  );
  fillLocks(
    byId('idle'),
    data,
    shown.filter((lock) => !lock.contended),
    open,
  );
  byId('matched').textContent = '';
}

/** Changes the state and shows everything afresh. @param {Partial<typeof state>} changes */
function change(changes) {
  Object.assign(state, changes);
  const {column, showsLocks} = state,
    passes = currentFilter(),
    locks = sumLocks(data, passes);
  const root = document.documentElement;
  root.classList.toggle('dark', state.dark);
  root.style.setProperty('--hue', String(showsLocks ? LOCKS_HUE : column.hue + column.span / 2));
  byId('stacks').hidden = showsLocks;
  byId('waits').hidden = !showsLocks;
  byId('wrappers').hidden = showsLocks || !column.hasWrappers;
  showTypes(
    passes,
    locks.filter((lock) => lock.contended),
  );
  addUp(passes);
  if (showsLocks) showLocks(locks);
  else showFunctions();
}

/** @param {MouseEvent} event */
function showTooltip(event) {
  const node = flame.nodeAt(event),
    tooltip = byId('tooltip');
  tooltip.hidden = node < 0;
  if (node < 0) return;
  const [name, , library] = data.functions[tree.functions[node]],
    value = sums.byNode[node];
  const facts = [
    amount(value, state.column.unit),
    percent(value, sums.whole),
    library,
    tree.inlined[node] ? 'inlined' : '',
  ];
  tooltip.replaceChildren(
    element('div', {className: 'name'}, name),
    element('small', {}, facts.filter(Boolean).join(' · ')),
  );
  tooltip.style.left = '0';
  const left = Math.min(event.clientX + 12, window.innerWidth - tooltip.offsetWidth - 24);
  Object.assign(tooltip.style, {left: `${left}px`, top: `${event.clientY + 16}px`});
}

/** @param {number} node */
function zoom(node) {
  if (node < 0) return;
  state.zoomed = node;
  select(tree.functions[node] || state.selected);
}

function searchAgain() {
  const matches = matcherFor(search.value);
  state.matches = search.value ? data.functions.map(([name], id) => id > 0 && matches(name)) : null;
  if (state.showsLocks) change({});
  else showFunctions();
}

/** @param {Facet} facet @param {number} position @returns {HTMLElement} */
function facetMenu({key, choices}, position) {
  const menu = /** @type {HTMLSelectElement} */ (
    element('select', {id: `facet-${key}`, ariaLabel: key})
  );
  const collator = new Intl.Collator('en', {numeric: true});
  menu.append(new Option(`Any ${key}`, '-1'));
  for (const i of Array.from(choices.keys()).sort((a, b) =>
    collator.compare(choices[a], choices[b]),
  ))
    menu.append(new Option(choices[i] || `No ${key}`, String(i)));
  menu.onchange = () => {
    state.choices[position] = Number(menu.value);
    change({});
  };
  return menu;
}

function listen() {
  search.oninput = searchAgain;
  partMenu.onchange = () => change({part: Number(partMenu.value)});
  skipWrappers.onchange = () => change({});
  darkScheme.onchange = () => change({dark: darkScheme.matches});
  byId('theme').onclick = () => change({dark: !state.dark});
  byId('reset').onclick = () => zoom(0);
  byId('more').onclick = () => {
    state.rowCount += PAGE_OF_ROWS;
    showFunctions();
  };
  flame.canvas.onclick = (event) => zoom(flame.nodeAt(event));
  flame.canvas.onmousemove = showTooltip;
  flame.canvas.onmouseleave = () => (byId('tooltip').hidden = true);
  window.onresize = showFlame;
  window.onkeydown = (event) => {
    if (event.key === 'Escape') {
      search.value = '';
      change({matches: null, zoomed: 0});
    } else if (event.key === '/' && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  };
}

byId('title').textContent = document.title;
byId('extent').textContent = [data.extent, data.time ? new Date(data.time).toLocaleString() : '']
  .filter(Boolean)
  .join(' · ');
byId('warnings').append(...data.warnings.map((warning) => element('li', {}, warning)));
byId('warnings').hidden = !data.warnings.length;
byId('facets').append(...data.facets.map(facetMenu));
if (columns.length) {
  listen();
  change({});
  showFlame(); // the page's scroll bar may have narrowed it
}
