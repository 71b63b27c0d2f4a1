/* The codes by which scripts know warnings. Ordinary code. */
#pragma once

/* One of those in docs/json.md, or "other". */
const char *wp_warning_code(const char *warning);
