// The HTML report's flame graph. It draws only the frames wide enough to see, so its cost follows
// the size of the screen and not of the profile.

/** @typedef {{node: number, x: number, width: number}} Box */

class FlameCanvas {
  static ROW = 19;
  static MOST_ROWS = 400; // browsers limit the size of a canvas
  static NARROWEST = 0.6;

  /** @param {HTMLCanvasElement} canvas @param {Data} data @param {Tree} tree */
  constructor(canvas, data, tree) {
    this.canvas = canvas;
    this.data = data;
    this.tree = tree;
    /** @type {Box[][]} */
    this.rows = [];
  }

  /** @param {Sums} sums @param {number} zoomed @param {number} pixels */
  layOut({byNode}, zoomed, pixels) {
    const {parents, ends} = this.tree;
    this.rows = [];
    if (!(byNode[zoomed] > 0)) return;
    for (let node = zoomed; ; node = parents[node]) {
      this.rows.unshift([{node, x: 0, width: pixels}]);
      if (!node) break;
    }
    // Zooming in on a deep stack must always lead further down.
    this.rows.splice(1, Math.max(0, this.rows.length - FlameCanvas.MOST_ROWS / 2));
    const scale = pixels / byNode[zoomed];
    while (this.rows.length < FlameCanvas.MOST_ROWS) {
      /** @type {Box[]} */
      const row = [];
      for (let {node: parent, x} of this.rows[this.rows.length - 1]) {
        for (let node = parent + 1; node < ends[parent]; node = ends[node]) {
          const width = Math.max(byNode[node] * scale, 0);
          if (width >= FlameCanvas.NARROWEST) row.push({node, x, width});
          x += width;
        }
      }
      if (!row.length) break;
      this.rows.push(row);
    }
  }

  /** @param {number} node @param {Column} column @param {boolean} dark @returns {string} */
  colour(node, {hue, span}, dark) {
    const shade = this.data.functions[this.tree.functions[node]][3];
    if (shade < 0) return dark ? 'hsl(220 10% 58%)' : 'hsl(220 12% 82%)';
    const saturation = (hue < 60 && span < 360 ? 88 : 56) - (dark ? 14 : 0);
    const lightness = (this.tree.inlined[node] ? 80 : 66) + 2 * (shade % 4) - (dark ? 8 : 0);
    return `hsl(${hue + (span * shade) / 256} ${saturation}% ${lightness}%)`;
  }

  /**
   * @param {Sums} sums @param {Column} column
   * @param {{zoomed: number, selected: number, matches: boolean[] | null, dark: boolean}} view
   */
  draw(sums, column, {zoomed, selected, matches, dark}) {
    const {ROW} = FlameCanvas,
      {canvas, tree} = this;
    const pixels = canvas.clientWidth,
      ratio = window.devicePixelRatio;
    this.layOut(sums, zoomed, pixels);
    const height = Math.max(this.rows.length, 1) * ROW;
    canvas.style.height = `${height}px`;
    canvas.width = pixels * ratio;
    canvas.height = height * ratio;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const font = `12px ${getComputedStyle(canvas).getPropertyValue('--mono')}`;
    pen.scale(ratio, ratio);
    pen.font = font;
    pen.strokeStyle = dark ? '#fff' : '#1b1e24';
    const glyph = pen.measureText('m').width;
    this.rows.forEach((row, level) => {
      for (const {node, x, width} of row) {
        const id = tree.functions[node],
          y = level * ROW,
          gap = Math.min(1, width / 4);
        const faded = matches ? !matches[id] : tree.depths[node] < tree.depths[zoomed];
        pen.globalAlpha = faded ? 0.3 : 1;
        pen.fillStyle = matches?.[id] ? '#e879f9' : this.colour(node, column, dark);
        pen.fillRect(x, y, width - gap, ROW - 1);
        pen.globalAlpha = 1;
        if (id === selected && width > 3) pen.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);
        const [name, short] = this.data.functions[id];
        const label = fitName(name, short, (width - 8) / glyph);
        if (!label) continue;
        pen.font = tree.inlined[node] ? `italic ${font}` : font;
        pen.fillStyle = faded && dark ? '#c6cad2' : '#1c1917';
        pen.fillText(label, x + 4, y + ROW - 6, width - 6);
      }
    });
  }

  /** @param {MouseEvent} event @returns {number} the node under the pointer, or -1 */
  nodeAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor(offsetY / FlameCanvas.ROW)] ?? [];
    return row.find(({x, width}) => offsetX >= x && offsetX < x + width)?.node ?? -1;
  }
}
