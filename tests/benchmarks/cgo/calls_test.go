package calls

import "testing"

func BenchmarkCall(b *testing.B) {
	for range b.N {
		call()
	}
}

func BenchmarkCallWithCheckedPointer(b *testing.B) {
	cell := new(*int)
	for range b.N {
		pass(cell)
	}
}

func BenchmarkCallback(b *testing.B) { callBack(b.N) }

func BenchmarkCallbackFromCThread(b *testing.B) { callBackFromThread(b.N) }
