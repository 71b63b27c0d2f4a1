/* Allocates through every form of operator new, and frees through every form of delete. */
#include <new>

#include "heap_calls.h"

#ifndef __cpp_sized_deallocation /* clang before 19 declares these only when asked */
void operator delete(void *, size_t) noexcept;
void operator delete[](void *, size_t) noexcept;
void operator delete(void *, size_t, std::align_val_t) noexcept;
void operator delete[](void *, size_t, std::align_val_t) noexcept;
#endif

using std::nothrow;
static constexpr std::align_val_t wide{256};

ALLOCATION(by_new, operator new(SIZE), operator delete(block))
ALLOCATION(by_new_sized, operator new(SIZE), operator delete(block, SIZE))
ALLOCATION(by_new_nothrow, operator new(SIZE, nothrow), operator delete(block, nothrow))
ALLOCATION(by_new_aligned, operator new(SIZE, wide), operator delete(block, wide))
ALLOCATION(by_new_aligned_sized, operator new(SIZE, wide), operator delete(block, SIZE, wide))
ALLOCATION(by_new_aligned_nothrow, operator new(SIZE, wide, nothrow),
                                   operator delete(block, wide, nothrow))
ALLOCATION(by_array, operator new[](SIZE), operator delete[](block))
ALLOCATION(by_array_sized, operator new[](SIZE), operator delete[](block, SIZE))
ALLOCATION(by_array_nothrow, operator new[](SIZE, nothrow), operator delete[](block, nothrow))
ALLOCATION(by_array_aligned, operator new[](SIZE, wide), operator delete[](block, wide))
ALLOCATION(by_array_aligned_sized, operator new[](SIZE, wide), operator delete[](block, SIZE, wide))
ALLOCATION(by_array_aligned_nothrow, operator new[](SIZE, wide, nothrow),
                                     operator delete[](block, wide, nothrow))

namespace shop {
template <typename Item> struct Basket {
    SITE_ATTRIBUTES static void *fill() {
        return used(new Item[SIZE / sizeof(Item)]);
    }
};
} // namespace shop

int main() {
    try_by_new();
    try_by_new_sized();
    try_by_new_nothrow();
    try_by_new_aligned();
    try_by_new_aligned_sized();
    try_by_new_aligned_nothrow();
    try_by_array();
    try_by_array_sized();
    try_by_array_nothrow();
    try_by_array_aligned();
    try_by_array_aligned_sized();
    try_by_array_aligned_nothrow();
    shop::Basket<int>::fill();
    heap_truth("shop::Basket*::fill*", SIZE, 1, 1);
}
