package runtime_test

import (
	"crypto/rand"
	"sync"
	"testing"
)

func TestRandomBytesNeverRepeat(t *testing.T) {
	var seen sync.Map
	var readers sync.WaitGroup
	for _, size := range []int{16, 17, 100, 16 << 10, 20 << 10} {
		readers.Go(func() {
			for range 200 {
				buffer := make([]byte, size)
				rand.Read(buffer)
				if _, repeated := seen.LoadOrStore([16]byte(buffer[size-16:]), true); repeated {
					t.Errorf("reads of %d bytes end alike", size)
					return
				}
			}
		})
	}
	readers.Wait()
}
