/* Criterion tests that leave a profile each: sort.numbers.pb.gz, and sorting-only.pb.gz for the
 * part that matters.
 *
 *     cc -O2 -g sort_test.c $(pkg-config --cflags --libs criterion wickprof) -o sort_test
 *     ./sort_test && wickprof report sorting-only.pb.gz
 */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <wickprof_region.h>

enum { COUNT = 3000000 };

static int compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

__attribute__((noinline)) static uint32_t *shuffled_numbers(void) {
    uint32_t *numbers = malloc(COUNT * sizeof *numbers);
    for (uint64_t i = 0; numbers && i < COUNT; i++)
        numbers[i] = (uint32_t)(i * 1000003 % COUNT);
    return numbers;
}

TestSuite(sort, WICK_PROFILED);

Test(sort, numbers) {
    uint32_t *numbers = shuffled_numbers();
    cr_assert(numbers);
    {
        WICK_REGION("sorting-only");
        qsort(numbers, COUNT, sizeof *numbers, compare);
    }
    cr_expect(numbers[0] == 0 && numbers[COUNT - 1] == COUNT - 1);
    free(numbers);
}
