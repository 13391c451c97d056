// Bench runs one workload that depends on the runtime, and prints what it cost.
//
//	bench workload
package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var workloads = map[string]func(){
	"trees":     binaryTrees,
	"records":   buildRecords,
	"pingpong":  pingPong,
	"pipeline":  pipeline,
	"select":    selectAmongChannels,
	"spawn":     spawn,
	"million":   millionGoroutines,
	"mutex":     contendMutex,
	"http":      serveLoopback,
	"largeheap": churnLargeHeap,
}

func main() {
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: bench", slices.Sorted(maps.Keys(workloads)))
		os.Exit(2)
	}
	start := time.Now()
	workloads[os.Args[1]]()
	wall := time.Since(start)

	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	fmt.Printf("%d ms (%d MB, pause %.0f µs)\n", wall.Milliseconds(), usage.Maxrss>>10, 1e6*pauseQuantile(0.99))
}

// warmUp counts the pauses from before a workload had its heap.
var warmUp []uint64

func readPauses() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/gc:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}

// pauseQuantile returns an upper bound, in seconds, on that share of the collector's pauses.
func pauseQuantile(share float64) float64 {
	pauses := readPauses()
	for i, count := range warmUp {
		pauses.Counts[i] -= count
	}
	var total, seen uint64
	for _, count := range pauses.Counts {
		total += count
	}
	for i, count := range pauses.Counts {
		if seen += count; count > 0 && float64(seen) >= math.Ceil(share*float64(total)) {
			return pauses.Buckets[i+1]
		}
	}
	return 0
}

func expect(got, want int) {
	if got != want {
		panic(fmt.Sprintf("got %d, want %d", got, want))
	}
}

func inParallel(n int, fn func()) {
	var group sync.WaitGroup
	for range n {
		group.Go(fn)
	}
	group.Wait()
}

type tree struct{ left, right *tree }

func newTree(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{newTree(depth - 1), newTree(depth - 1)}
}

func (t *tree) size() int {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.size() + t.right.size()
}

func binaryTrees() {
	const maxDepth = 19
	kept := newTree(maxDepth)
	for depth := 4; depth <= maxDepth; depth += 4 {
		inParallel(2, func() {
			for range 1 << (maxDepth - depth + 3) {
				expect(newTree(depth).size(), 2<<depth-1)
			}
		})
	}
	expect(kept.size(), 2<<maxDepth-1)
}

// buildRecords allocates objects of mixed sizes, as a parser or a server does.
func buildRecords() {
	type record struct {
		name   string
		fields map[string]any
		tags   []string
	}
	window := make([]*record, 50_000)
	for i := range 2_000_000 {
		r := &record{name: "record " + strconv.Itoa(i), fields: map[string]any{"id": i}}
		for j := range i % 6 {
			r.tags = append(r.tags, r.name[j:]+"!")
		}
		window[i*7919%len(window)] = r
	}
	runtime.KeepAlive(window)
}

func pingPong() {
	ping, pong := make(chan int), make(chan int)
	go func() {
		for n := range ping {
			pong <- n + 1
		}
	}()
	for n := range 2_000_000 {
		ping <- n
		expect(<-pong, n+1)
	}
}

func pipeline() {
	const count, stages = 2_000_000, 4
	source := make(chan int, 64)
	last := source
	for range stages {
		in, out := last, make(chan int, 64)
		last = out
		go func() {
			for n := range in {
				out <- n + 1
			}
		}()
	}
	go func() {
		for n := range count {
			source <- n
		}
	}()
	for n := range count {
		expect(<-last, n+stages)
	}
}

func selectAmongChannels() {
	const each = 600_000
	channels := [...]chan int{make(chan int), make(chan int), make(chan int)}
	for _, c := range channels {
		go func() {
			for range each {
				c <- 1
			}
		}()
	}
	for range len(channels) * each {
		select {
		case <-channels[0]:
		case <-channels[1]:
		case <-channels[2]:
		}
	}
}

func spawn() {
	for range 3000 {
		inParallel(1000, func() {})
	}
}

func millionGoroutines() {
	const count = 1_000_000
	var started, finished sync.WaitGroup
	release := make(chan struct{})
	started.Add(count)
	for range count {
		finished.Go(func() {
			started.Done()
			<-release
		})
	}
	started.Wait()
	expect(runtime.NumGoroutine(), count+1)
	close(release)
	finished.Wait()
}

func contendMutex() {
	const workers, each = 8, 3_000_000
	var lock sync.Mutex
	total := 0
	inParallel(workers, func() {
		for range each {
			lock.Lock()
			total++
			lock.Unlock()
		}
	})
	expect(total, workers*each)
}

func serveLoopback() {
	const clients = 16
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, "hello")
	}))
	defer server.Close()
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	inParallel(clients, func() {
		for range 2000 {
			response, err := client.Get(server.URL)
			if err != nil {
				panic(err)
			}
			size, _ := io.Copy(io.Discard, response.Body)
			response.Body.Close()
			expect(int(size), len("hello"))
		}
	})
}

// churnLargeHeap keeps 1 GB of small objects alive while it replaces them.
func churnLargeHeap() {
	const depth = 15 // 1 MB
	forest := make([]*tree, 1024)
	for i := range 8 * len(forest) {
		if i == len(forest) {
			warmUp = readPauses().Counts
		}
		forest[i%len(forest)] = newTree(depth)
	}
	expect(forest[0].size(), 2<<depth-1)
}
