// Loops over slices that a vectorizer should take, written as people write them. The data fits in the first-level cache.
package own

import "testing"

const length = 2048

func filled[T uint8 | int16 | int32 | uint32 | int64 | float32 | float64]() []T {
	values := make([]T, length)
	for i := range values {
		values[i] = T(i * 37 % 101)
	}
	return values
}

func addInts(sum, a, b []int32) {
	for i := range sum {
		sum[i] = a[i] + b[i]
	}
}

func BenchmarkAddInt32(b *testing.B) {
	sum, x, y := filled[int32](), filled[int32](), filled[int32]()
	for b.Loop() {
		addInts(sum, x, y)
	}
}

func axpy[T float32 | float64](y []T, a T, x []T) {
	for i, value := range x {
		y[i] += a * value
	}
}

func BenchmarkAxpyFloat32(b *testing.B) {
	x, y := filled[float32](), filled[float32]()
	for b.Loop() {
		axpy(y, 0.5, x)
	}
}

func BenchmarkAxpyFloat64(b *testing.B) {
	x, y := filled[float64](), filled[float64]()
	for b.Loop() {
		axpy(y, 0.5, x)
	}
}

func xorBytes(out, a, b []byte) {
	for i := 0; i < len(out); i++ {
		out[i] = a[i] ^ b[i]
	}
}

func BenchmarkXorBytes(b *testing.B) {
	out, x, y := filled[byte](), filled[byte](), filled[byte]()
	for b.Loop() {
		xorBytes(out, x, y)
	}
}

func sum[T int32 | int64](values []T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
}

func BenchmarkSumInt32(b *testing.B) {
	values := filled[int32]()
	for b.Loop() {
		sum(values)
	}
}

func BenchmarkSumInt64(b *testing.B) {
	values := filled[int64]()
	for b.Loop() {
		sum(values)
	}
}

func largest(values []int32) int32 {
	most := values[0]
	for _, value := range values {
		if value > most {
			most = value
		}
	}
	return most
}

func BenchmarkMaxInt32(b *testing.B) {
	values := filled[int32]()
	for b.Loop() {
		largest(values)
	}
}

func clamp(samples []int16, low, high int16) {
	for i, sample := range samples {
		samples[i] = min(max(sample, low), high)
	}
}

func BenchmarkClampInt16(b *testing.B) {
	samples := filled[int16]()
	for b.Loop() {
		clamp(samples, 10, 90)
	}
}

func scramble(words []uint32, key uint32) {
	for i := range words {
		words[i] = words[i]<<5 ^ words[i]>>3 + key
	}
}

func BenchmarkScrambleUint32(b *testing.B) {
	words := filled[uint32]()
	for b.Loop() {
		scramble(words, 0x9e3779b9)
	}
}
