/* Which functions only pass an allocation or a wait along, judged by name. Ordinary code. */
#pragma once

enum wp_trait {
    WP_TRAIT_HEAP_WRAPPER = 1 << 0,
    WP_TRAIT_LOCK_WRAPPER = 1 << 1,
    WP_TRAIT_ACQUIRES = 1 << 2, /* a wait under it is for a lock */
    WP_TRAIT_RELEASES = 1 << 3, /* a sample under it is the holder's */
    WP_TRAIT_IDLES = 1 << 4,    /* a wait under it is for work, or for another thread */
};

/* Starts the comment by which a profile lists a wrapper that the user named. */
#define WP_COMMENT_WRAPPER "wrapper: "

/* The name in such a comment, or NULL if it is another. */
const char *wp_wrapper_named_by(const char *comment);

/* The wp_trait flags of a function. */
unsigned wp_traits_of(const char *name);
/* Those of an inlined function that its source file gives. With line tables only, rustc and clang
 * name these without their paths: `alloc`, `{closure#0}`, `wait`. */
unsigned wp_traits_of_inlined(const char *file);
/* Those of any function in a library with this file name. */
unsigned wp_traits_of_library(const char *library);
