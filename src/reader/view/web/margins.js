// How large a difference chance can make. This is wp_margin, which explains it, for figures that
// exist only once the page has narrowed the samples. The tests hold the two together.
/** @import {Chance, Pair} from './data.js' */

const FALSE_ALARMS = 0.015;
const DRIFT = 0.1;

/** @param {number} chance */
function deviationsFor(chance) {
  const t = Math.sqrt(-2 * Math.log(chance));
  return t - (2.30753 + 0.27061 * t) / (1 + 0.99229 * t + 0.04481 * t * t);
}

/** @param {Chance} chance @param {Pair} pair */
function varianceOf({isNested, weightRatio}, pair) {
  const before = Math.max(pair.beforeVariance, 0);
  const after = Math.max(pair.afterVariance, 0);
  if (isNested) return Math.abs(after - before);
  return Math.max(before + after, after * weightRatio + before / weightRatio);
}

/** @param {Pair} rest @param {number} variance */
function driftBeside({before, after}, variance) {
  const size = (before + after) / 2;
  if (size <= 0) return DRIFT;
  const doubt = variance / size ** 2;
  const trust = DRIFT ** 2 / (DRIFT ** 2 + doubt);
  const seen = (trust * (after - before)) / size;
  return Math.min(Math.sqrt(seen ** 2 + trust * doubt), DRIFT);
}

/** @param {Chance} chance @param {Pair} pair @returns {number} */
export function marginOf(chance, pair) {
  const {whole} = chance;
  const rest = {
    before: whole.before - pair.before,
    after: whole.after - pair.after,
    beforeVariance: whole.beforeVariance - pair.beforeVariance,
    afterVariance: whole.afterVariance - pair.afterVariance,
  };
  const size = Math.abs(pair.before) + Math.abs(pair.after);
  if (!size) return chance.leastMargin;
  const share = size / Math.max(Math.abs(whole.before) + Math.abs(whole.after), size);
  const restVariance = varianceOf(chance, rest);
  let variance = varianceOf(chance, pair);
  if (chance.isNormalized) variance = (1 - share) ** 2 * variance + share ** 2 * restVariance;
  else if (chance.drifts && !chance.isNested)
    variance += Math.abs(pair.before * pair.after) * driftBeside(rest, restVariance) ** 2;
  const deviations = deviationsFor((FALSE_ALARMS * share) / chance.tables);
  return deviations * Math.sqrt(variance) + chance.leastMargin;
}
