// Computes in Go and in C from several goroutines, with Go's own CPU profiler running too.
package main

/*
#include <stdlib.h>

__attribute__((noinline)) long c_work(long rounds) {
    long sum = 0;
    for (long i = 0; i < rounds; i++) {
        void *volatile block = malloc(2000);
        free(block);
        sum += i % 7;
    }
    return sum;
}
*/
import "C"

import (
	"fmt"
	"io"
	"runtime/pprof"
)

//go:noinline
func goWork(rounds int64) (sum int64) {
	for i := int64(1); i < rounds; i++ {
		sum += (sum + i) % 7
	}
	return sum
}

func main() {
	fmt.Println(pprof.StartCPUProfile(io.Discard))
	defer pprof.StopCPUProfile()
	results := make(chan int64)
	for i := 0; i < 4; i++ {
		go func() { results <- goWork(50_000_000) + int64(C.c_work(8_000_000)) }()
	}
	for i := 0; i < 4; i++ {
		fmt.Println(<-results)
	}
}
