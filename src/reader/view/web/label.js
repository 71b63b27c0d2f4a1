// The text on a frame, on the page and in the flame graph.

/**
 * @param {string[]} forms a name, and then ever shorter ones, from wp_put_name_forms
 * @param {number} cells
 * @returns {string}
 */
export function frameLabel(forms, cells) {
  if (cells < 4) return '';
  const fitting = forms.find((form) => form.length <= cells);
  return fitting ?? `${forms[forms.length - 1].slice(0, Math.floor(cells) - 2)}..`;
}
