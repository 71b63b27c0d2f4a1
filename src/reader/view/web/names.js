// What functions and their places are called, on the screen and in the address.
import {data} from './data.js';
import {fileOf, functionOf, lineOf} from './stacks.js';

const LONGEST_KEY = 120;
const BRIEF = 32;
const fileNames = new Map(data.files);

/** @param {number} id */
export const fullName = (id) => data.functions[id][0][0];
/** @param {number} id */
export const shortName = (id) => data.functions[id][1] || fullName(id);
/** @param {number} id @returns {string} without its namespaces too, if it is long */
export const briefName = (id, room = BRIEF) =>
  [shortName(id), ...data.functions[id][0]].find(({length}) => length <= room) ??
  data.functions[id][0].slice(-1)[0];
/** @param {number} id */
export const libraryOf = (id) => data.functions[id][2];
/** @param {number} file */
export const fileName = (file) => fileNames.get(file) ?? '';

/** @param {number} site @returns {string} "file.c:12", else the library, else "" */
export function placeOf(site) {
  const file = fileName(fileOf(site));
  if (!file) return libraryOf(functionOf(site));
  return lineOf(site) > 0 ? `${file}:${lineOf(site)}` : file;
}

/** @returns {Map<number, string>} for functions that share a short name, where theirs differ */
function findDistinctions() {
  /** @type {Map<string, number[]>} */
  const namesakes = new Map();
  for (let id = 1; id < data.functions.length; id++) {
    const ids = namesakes.get(shortName(id));
    if (ids) ids.push(id);
    else namesakes.set(shortName(id), [id]);
  }
  /** @type {Map<number, string>} */
  const found = new Map();
  for (const ids of namesakes.values()) {
    if (ids.length === 1) continue;
    const first = fullName(ids[0]);
    let common = first.length;
    for (const id of ids) {
      let same = 0;
      while (same < common && first[same] === fullName(id)[same]) same++;
      common = same;
    }
    while (common > 0 && /\w/.test(first[common - 1])) common--;
    if (/[<(]/.test(first[common - 1] ?? '')) common--;
    for (const id of ids) if (data.functions[id][1]) found.set(id, fullName(id).slice(common));
  }
  return found;
}

export const distinctions = findDistinctions();

/** @param {number} id @returns {number} a hash of the function's name */
function hashOfName(id) {
  const name = fullName(id);
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return hash;
}

/** Addresses go by names, so that they stay true when a server makes the page afresh. */
export const nameHashes = Int32Array.from(data.functions.keys(), hashOfName);

/** @param {number} id @returns {string} the function in an address */
export function keyOfFunction(id) {
  const name = fullName(id);
  if (name.length <= LONGEST_KEY) return name;
  return `${shortName(id).slice(0, LONGEST_KEY / 2)}~${(nameHashes[id] >>> 0).toString(36)}`;
}

/** Every function but the root, by name. */
export const alphabetical = Array.from(data.functions.keys())
  .slice(1)
  .sort((a, b) => (fullName(a) < fullName(b) ? -1 : 1));

const functionsByKey = new Map(alphabetical.map((id) => [keyOfFunction(id), id]));

/** @param {string} key @returns {number} the function, or 0 */
export const functionWithKey = (key) => functionsByKey.get(key) ?? 0;
