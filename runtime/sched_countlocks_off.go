//go:build !countlocks

package runtime

//go:nosplit
func countLock(*mutex) {}
