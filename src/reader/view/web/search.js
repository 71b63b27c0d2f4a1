// What a search finds, on the page and in the flame graph.

/**
 * A query is plain text, in any case, since names are full of ( [ * and +. `a|b` finds either, and
 * /text/ is a regular expression.
 * @param {string} query
 * @returns {((name: string) => boolean) | null} null for a regular expression that is not valid
 */
export function matcherFor(query) {
  const expression = /^\/(.+)\/$/.exec(query)?.[1];
  const texts = query
    .split(/(?<!operator\s?\|?)\|/i)
    .map((text) => text.trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
    .filter(Boolean);
  try {
    const pattern = new RegExp(expression ?? (texts.join('|') || '(?!)'), 'i');
    return (name) => pattern.test(name);
  } catch {
    return null;
  }
}

export const BAD_SEARCH = 'That is not a valid regular expression';
