// The view lives in the address, after the #. Controls change the address, and the page follows it,
// so reloading, a copied link, Back and Forward need nothing more.

/**
 * Each value replaces the parameter of its name, and '' removes it.
 * @typedef {Record<string, string>} Changes
 */

const readAddress = () => new URLSearchParams(location.hash.slice(1));

/** Browsers limit how often an address may change, so this one may be ahead of theirs. */
let address = readAddress();
let follow = () => {};
/** The control that made the latest entry of the history, if it may still amend it. */
let amender = '';
let pendingWrite = 0;
const WRITE_DELAY = 150;

/** @param {string} name @returns {string} */
export const setting = (name) => address.get(name) ?? '';

/** @param {Changes} changes @returns {string} */
export function addressWith(changes) {
  const next = new URLSearchParams(address);
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return `#${next}`;
}

/** Within a notebook's frame, a bare hash would be taken as one of the notebook's.
 * @param {string} hash */
const withHash = (hash) => location.href.split('#')[0] + hash;

function writeAddress() {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  history.replaceState(null, '', withHash(addressWith({})));
}

/**
 * @param {Changes} changes
 * @param {string} [control] a run of changes by one control, such as typing, is one step for Back
 */
export function go(changes, control = '') {
  const next = addressWith(changes);
  if (next === addressWith({})) return;
  if (control && control === amender) {
    pendingWrite ||= setTimeout(writeAddress, WRITE_DELAY);
  } else {
    if (pendingWrite) writeAddress();
    history.pushState(null, '', withHash(next));
  }
  amender = control;
  address = new URLSearchParams(next.slice(1));
  follow();
}

/** Calls `show` now, and whenever the address changes. @param {() => void} show */
export function followAddress(show) {
  follow = show;
  window.addEventListener('popstate', () => {
    clearTimeout(pendingWrite);
    pendingWrite = 0;
    amender = '';
    address = readAddress();
    show();
  });
  show();
}
