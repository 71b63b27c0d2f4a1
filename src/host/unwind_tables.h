/* Tells the unwinder of the tables that it cannot find while it walks. Ordinary code. */
#pragma once

/* Reads those of the loaded files, and from now on passes on those that the host registers. */
void wp_unwind_tables_load(void);
