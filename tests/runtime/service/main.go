// Service runs a load shaped like a server's, and prints its CPU time, its peak memory, its memory
// after a lull, and the 99.9th percentile of its requests' times. loads.txt lists the loads, which
// "scripts/suite bench service" runs on both runtimes, and scripts/runtime-soak for an hour on ours.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	liveMB      = flag.Int("live", 64, "megabytes of records in the cache")
	requests    = flag.Int("requests", 200_000, "requests in each burst")
	bursts      = flag.Int("bursts", 1, "bursts, each followed by a lull")
	lull        = flag.Duration("lull", 3*time.Second, "the length of the last lull; the others have a third of it")
	connections = flag.Int("connections", 0, "idle connections, with a buffer for each direction")
	goroutines  = flag.Int("goroutines", 0, "goroutines that each burst holds until it ends")
)

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "service:", err)
		os.Exit(1)
	}
}

// A record takes about 512 bytes.
type record struct {
	name string
	tags []string
	body []byte
}

func newRecord(id int) *record {
	r := &record{name: "record " + strconv.Itoa(id), body: make([]byte, 320)}
	for i := range 4 {
		r.tags = append(r.tags, r.name[i:]+"!")
	}
	copy(r.body, r.name)
	return r
}

var cache []atomic.Pointer[record]

// serve makes about 4 KB of garbage, and replaces a record.
func serve() {
	var reply []byte
	for range 4 {
		r := cache[rand.N(len(cache))].Load()
		reply = append(append(reply, r.name...), r.body...)
	}
	cache[rand.N(len(cache))].Store(newRecord(len(reply)))
}

// burst returns the 99.9th percentile.
func burst() time.Duration {
	var held, clients sync.WaitGroup
	ended := make(chan bool)
	for range *goroutines {
		held.Go(func() { <-ended })
	}

	times := make([]time.Duration, *requests)
	for share := range slices.Chunk(times, max(len(times)/8, 1)) {
		clients.Go(func() {
			for i := range share {
				start := time.Now()
				serve()
				share[i] = time.Since(start)
			}
		})
	}
	clients.Wait()
	close(ended)
	held.Wait()

	slices.Sort(times)
	return times[len(times)*999/1000]
}

// connect counts each end as a connection, so that it needs no more descriptors than a server does.
func connect() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	for range *connections / 2 {
		client, err := net.Dial("tcp", listener.Addr().String())
		check(err)
		server, err := listener.Accept()
		check(err)
		go greetAndWait(client)
		go greetAndWait(server)
	}
}

func greetAndWait(connection net.Conn) {
	in, out := bufio.NewReaderSize(connection, 32<<10), bufio.NewWriterSize(connection, 32<<10)
	out.WriteString("hello\n")
	for {
		check(out.Flush())
		_, err := in.ReadSlice('\n')
		check(err)
	}
}

func residentMB() int {
	statm, err := os.ReadFile("/proc/self/statm")
	check(err)
	var pages int
	_, err = fmt.Sscan(string(statm), new(int), &pages)
	check(err)
	return pages * os.Getpagesize() >> 20
}

func usage() (used syscall.Rusage) {
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return used
}

func cpuTime() time.Duration {
	used := usage()
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func main() {
	flag.Parse()
	connect()
	cache = make([]atomic.Pointer[record], max(*liveMB<<20/512, 1))
	for i := range cache {
		cache[i].Store(newRecord(i))
	}

	if *soakTime != 0 {
		soak()
		return
	}

	var slowest time.Duration
	for i := range *bursts {
		if i > 0 {
			time.Sleep(*lull / 3)
		}
		slowest = max(slowest, burst())
	}
	time.Sleep(*lull)
	fmt.Printf("%d ms, peak %d MB, idle %d MB, %d µs\n",
		cpuTime().Milliseconds(), usage().Maxrss>>10, residentMB(), slowest.Microseconds())
}
