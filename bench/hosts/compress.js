// Round-trips JSON on the main thread, compresses in the thread pool, and starts a child.
const { execSync } = require("child_process");
const { promisify } = require("util");
const gzip = promisify(require("zlib").gzip);

/** @param {number} seed @returns {Promise<number>} */
async function compressedSize(seed) {
  const rows = Array.from({ length: 20000 }, (_, id) => ({ id, name: String(id * seed) }));
  return (await gzip(JSON.stringify(JSON.parse(JSON.stringify(rows))))).length;
}

Promise.all(Array.from({ length: 40 }, (_, seed) => compressedSize(seed))).then((sizes) => {
  console.log(sizes.join(" "), execSync("echo from a child").toString());
});
