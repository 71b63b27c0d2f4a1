/* Nothing in a signal says whether it went to us alone or to the whole process group or service. So
 * an idle process stands beside the program: what it got too, the program has. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct wp_witness {
    pid_t pid;
    int socket; /* -1 when there is none, and then every signal counts as ours alone */
};

/* Every signal must be blocked. */
void wp_witness_start(struct wp_witness *witness);
void wp_witness_stop(struct wp_witness *witness);

/* Whether the witness has this signal from this sender. It takes 20 ms to say no. */
bool wp_witness_got_too(struct wp_witness *witness, int number, pid_t sender);
