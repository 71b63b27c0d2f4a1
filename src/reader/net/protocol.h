/* Pyroscope's two protocols: a payload as the parts of a POST. Ordinary code. */
#pragma once

#include "reader/net/client.h"
#include "reader/net/payload.h"

/* Fills `post`, which starts zeroed. A lack of memory shows in its buffers. */
void wp_protocol_write(enum wp_push_api api, const struct wp_series *series,
                       const struct wp_payload *payload, struct wp_post *post);
