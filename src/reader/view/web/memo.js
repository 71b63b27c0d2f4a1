// Keeps a click from redoing the work that it does not affect.

/**
 * @template {unknown[]} A @template R
 * @param {(...args: A) => R} compute
 * @returns {(...args: A) => R} the same, which runs only when an argument differs from the last
 */
export function memo(compute) {
  /** @type {{args: A, result: R} | undefined} */
  let last;
  return (...args) => {
    if (!last?.args.every((arg, i) => arg === args[i])) last = {args, result: compute(...args)};
    return /** @type {{result: R}} */ (last).result;
  };
}
