// The heap dump and the goroutine leak profile.

package runtime_test

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// recordLayouts has, by tag, n for a number, s for a string, and f for a list of pointer offsets.
var recordLayouts = [...]string{
	1: "nsf", 2: "sn", 3: "nnsn", 4: "nnnnnnnnsnnnn", 5: "nnnsnnnsf", 6: "nnnnssn", 7: "nnnnn", 8: "nn", 9: "nnn",
	10: strings.Repeat("n", 24+256+1), 11: "nnnnn", 12: "nsf", 13: "nsf", 14: "nnnnnnn", 15: "nnnnnn", 16: "nnn", 17: "nn",
}

type dumpRecord struct {
	tag               uint64
	numbers, pointers []uint64
	strings           []string
}

func readDump(t *testing.T, in *bufio.Reader) (records []dumpRecord) {
	number := func() uint64 {
		n, err := binary.ReadUvarint(in)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	read := func(r *dumpRecord, layout string) {
		for _, item := range layout {
			switch item {
			case 'n':
				r.numbers = append(r.numbers, number())
			case 's':
				text := make([]byte, number())
				io.ReadFull(in, text)
				r.strings = append(r.strings, string(text))
			case 'f':
				for number() != 0 {
					r.pointers = append(r.pointers, number())
				}
			}
		}
	}

	if header, _ := in.ReadString('\n'); header != "go1.7 heap dump\n" {
		t.Fatalf("the header is %q", header)
	}
	for tag := number(); tag != 0; tag = number() {
		r := dumpRecord{tag: tag}
		if read(&r, recordLayouts[tag]); tag == 16 { // a stack follows, and two counts
			read(&r, strings.Repeat("ssn", int(r.numbers[2]))+"nn")
		}
		records = append(records, r)
	}
	if in.Buffered() > 0 {
		t.Error("data follow the end")
	}
	return records
}

func TestHeapDumpShowsObjectsAndFrames(t *testing.T) {
	type sample struct {
		tag  [8]byte
		link *int
		_    int
	}
	object := &sample{tag: [8]byte([]byte("dump me!")), link: new(int)}
	sink = object
	address := uint64(uintptr(unsafe.Pointer(object)))

	file, err := os.Create(filepath.Join(t.TempDir(), "dump"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	debug.WriteHeapDump(file.Fd())
	file.Seek(0, io.SeekStart)

	var inHeap, inFrame bool
	for _, r := range readDump(t, bufio.NewReader(file)) {
		if r.tag == 1 && r.numbers[0] == address {
			inHeap = strings.HasPrefix(r.strings[0], "dump me!") && slices.Equal(r.pointers, []uint64{8})
		}
		if r.tag == 5 && strings.HasSuffix(r.strings[1], t.Name()) {
			inFrame = slices.ContainsFunc(r.pointers, func(offset uint64) bool {
				return binary.LittleEndian.Uint64([]byte(r.strings[0][offset:])) == address
			})
		}
	}
	if !inHeap || !inFrame || object.link == nil {
		t.Errorf("the object is described: %t; its frame points to it: %t", inHeap, inFrame)
	}
}

func TestLeakProfileFindsOnlyLeaks(t *testing.T) {
	t.Setenv("GODEBUG", "gcverify=1")
	got := run(t, build(t, "leaks", "-ldflags=-checklinkname=0"))
	if want := "leakChannel leakCond leakGroup leakMutex leakNil leakPair leakPair leakSelect\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
