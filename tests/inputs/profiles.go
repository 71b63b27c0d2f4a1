// Writes Go's own profiles of some varied work into the current folder.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sort"
	"syscall"
	"time"
)

var kept [][]byte

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func work() {
	table := map[string][]float64{}
	for i := 0; i < 200; i++ {
		table[fmt.Sprintf("key %x", i*7919)] = []float64{float64(i) / 3, 1e21}
	}
	text, err := json.MarshalIndent(table, "", " ")
	check(err)
	check(json.Unmarshal(text, new(interface{})))
	sort.Strings(regexp.MustCompile(`(key|[0-9]+)[. ]\w+`).FindAllString(string(text), -1))
	kept = append(kept, text)
	done := make(chan bool)
	go func() { done <- true }()
	<-done
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

func writeCPU(name string, step func()) {
	var profile bytes.Buffer
	check(pprof.StartCPUProfile(&profile))
	for end := cpuTime() + 800*time.Millisecond; cpuTime() < end; {
		step()
	}
	pprof.StopCPUProfile()
	check(os.WriteFile(name, profile.Bytes(), 0o644))
}

func snapshot(kind string) *bytes.Buffer {
	var profile bytes.Buffer
	runtime.GC()
	check(pprof.Lookup(kind).WriteTo(&profile, 0))
	return &profile
}

func writeUncompressed(kind, name string) {
	reader, err := gzip.NewReader(snapshot(kind))
	check(err)
	plain, err := io.ReadAll(reader)
	check(err)
	check(os.WriteFile(name, plain, 0o644))
}

func main() {
	runtime.MemProfileRate = 16 << 10
	runtime.SetBlockProfileRate(1)
	writeCPU("go-cpu.pb.gz", work)
	writeUncompressed("heap", "go-heap-before.pb")
	writeCPU("go-cpu-labels.pb.gz", func() {
		labels := pprof.Labels("tenant", fmt.Sprint(len(kept)%3), "route", "/a b")
		pprof.Do(context.Background(), labels, func(context.Context) { work() })
	})
	writeUncompressed("heap", "go-heap-after.pb")
	writeUncompressed("block", "go-block-after.pb")
	check(os.WriteFile("go-allocs.pb.gz", snapshot("allocs").Bytes(), 0o644))
}
