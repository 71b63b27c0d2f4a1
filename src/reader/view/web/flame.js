// Zoom, search and the status line of the flame graph SVG.

/**
 * A frame's left edge and width are shares of the whole graph.
 * @typedef {{group: Element, rect: Element, text: Element, left: number, width: number,
 *            depth: number, name: string, short: string, figures: string}} Frame
 */

(() => {
  const MARGIN = 12,
    INSET = 4,
    GLYPH = 7.25,
    PARTS = 1e12,
    CONTROLS_WIDTH = 340;
  const HINT = 'Click a frame to zoom, press / to search and Esc to reset. Italics are inlined.';
  const svg = document.documentElement;
  const status = /** @type {Element} */ (document.getElementById('status'));
  const pixels = Number(svg.getAttribute('width'));
  const inner = pixels - 2 * MARGIN;
  let summary = HINT;

  /** @type {Frame[]} depth first */
  const frames = Array.from(svg.querySelectorAll('.frame'), (group) => {
    const [title, rect, text] = Array.from(group.children);
    const [left, width, depth] = String(group.getAttribute('data-box')).split(' ').map(Number);
    const [name, figures] = String(title.textContent).split('\n');
    const short = group.getAttribute('data-short') ?? '';
    return {
      group,
      rect,
      text,
      left: left / PARTS,
      width: width / PARTS,
      depth,
      name,
      short,
      figures,
    };
  });
  const positions = new Map(frames.map((frame, position) => [frame.group, position]));

  /** @param {Frame} frame @param {number} left @param {number} width */
  function place(frame, left, width) {
    frame.rect.setAttribute('x', (MARGIN + left * inner).toFixed(2));
    frame.rect.setAttribute('width', (width * inner).toFixed(2));
    frame.text.setAttribute('x', (MARGIN + left * inner + INSET).toFixed(1));
    frame.text.textContent = fitName(frame.name, frame.short, (width * inner - 2 * INSET) / GLYPH);
  }

  /** @param {number} position */
  function zoom(position) {
    const target = frames[position];
    if (!target) return;
    let end = position + 1,
      depth = target.depth;
    while (end < frames.length && frames[end].depth > target.depth) end++;
    for (let i = frames.length - 1; i >= 0; i--) {
      const frame = frames[i];
      const inside = i >= position && i < end;
      const ancestor = i < position && frame.depth < depth;
      if (ancestor) {
        depth = frame.depth;
        place(frame, 0, 1);
      } else if (inside) {
        place(frame, (frame.left - target.left) / target.width, frame.width / target.width);
      }
      frame.group.classList.toggle('ancestor', ancestor);
      frame.group.classList.toggle('hidden', !inside && !ancestor);
    }
    reset.classList.toggle('hidden', position === 0);
  }

  function search() {
    const matches = matcherFor(input.value);
    let count = 0,
      share = 0,
      outermost = Infinity;
    for (const frame of frames) {
      const matched = frame.depth > 0 && matches(frame.name);
      frame.group.classList.toggle('match', matched);
      if (frame.depth <= outermost) {
        outermost = matched ? frame.depth : Infinity;
        share += matched ? frame.width : 0;
      }
      count += Number(matched);
    }
    const total = svg.hasAttribute('data-additive') ? `, ${(100 * share).toFixed(1)}% in all` : '';
    summary = input.value ? `Frames that match: ${count}${total}` : HINT;
    status.textContent = summary;
  }

  /** @param {string} tag @returns {HTMLElement} */
  const html = (tag) => document.createElementNS('http://www.w3.org/1999/xhtml', tag);
  const input = /** @type {HTMLInputElement} */ (html('input'));
  const reset = html('button'),
    controls = html('div');
  const holder = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  const width = Math.min(CONTROLS_WIDTH, inner / 2);
  for (const [key, value] of Object.entries({x: pixels - MARGIN - width, y: 8, width, height: 34}))
    holder.setAttribute(key, String(value));
  Object.assign(input, {id: 'search', type: 'search', placeholder: 'Search', oninput: search});
  Object.assign(reset, {id: 'reset', className: 'hidden', textContent: 'Reset zoom'});
  reset.onclick = () => zoom(0);
  controls.className = 'controls';
  controls.append(reset, input);
  holder.append(controls);
  svg.append(holder);

  /** @param {Event} event @returns {number} the position of the frame under it, or -1 */
  function frameAt(event) {
    const group = /** @type {Element} */ (event.target).closest('.frame');
    return (group && positions.get(group)) ?? -1;
  }

  svg.addEventListener('click', (event) => zoom(frameAt(event)));
  svg.addEventListener('mouseover', (event) => {
    const frame = frames[frameAt(event)];
    status.textContent = frame ? `${frame.figures}: ${frame.name}` : summary;
  });
  window.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') {
      input.value = '';
      search();
      zoom(0);
    } else if (event.key === '/' && event.target !== input) {
      event.preventDefault();
      input.focus();
    }
  });
  status.textContent = summary;
})();
