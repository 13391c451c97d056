// The program that the debugger scripts in this folder stop in. They name lines by the comments that end them.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
)

type Color int

const (
	Red Color = iota
	Green
)

type Point struct{ X, Y int }

type Shape struct {
	Point
	Name    string
	Corners [2]Point
	Next    *Shape
}

var total = 7

//go:noinline
func area(p Point, scale float64, label string, shape Shape) (int, error) {
	size := int(float64(p.X*p.Y)*scale) + len(label) + len(shape.Name) // area
	return size, nil                                                   // area-return
}

func double(n int) int {
	total += n // double
	return 2 * n
}

//go:noinline
func first[T any](list []T) T {
	return list[0] // generic
}

func wait(ready chan<- bool, quit chan int) {
	ready <- true
	<-quit
}

// awaitParking returns once wait is blocked. Its thread may be slow to get there on a busy machine.
func awaitParking() {
	stacks := make([]byte, 1<<16)
	for !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("[chan receive")) {
		runtime.Gosched()
	}
}

func main() {
	runtime.LockOSThread() // gdb steps through a thread, not a goroutine.
	ready, quit := make(chan bool), make(chan int)
	go wait(ready, quit)
	<-ready
	awaitParking()

	point := Point{3, 4}
	shape := Shape{Point: point, Name: "square", Corners: [2]Point{{1, 2}, {5, 6}}}
	words := []string{"alpha", "beta"}
	ages := map[string]int{"ada": 36}
	squares := make(map[int]int)
	for i := range 100 {
		squares[i] = i * i
	}
	queue := make(chan int, 4)
	queue <- 11
	var boxed any = point
	failure := errors.New("broken")
	color := Green
	escaped := 5
	pointer := &escaped
	fmt.Sprint(pointer, boxed) // variables

	depth := 1
	if point.X > 0 {
		depth := "inner"
		fmt.Sprint(depth) // inner
	}
	fmt.Sprint(depth) // outer

	size, _ := area(point, 0.5, "box", shape) // call
	size += double(size)                      // call-double
	add := func(n int) {
		size += n + point.X // closure
	}
	add(9)
	for word := range slices.Values(words) {
		size += len(word) // range-body
	}
	fmt.Println(size, first(words), ages, len(squares), len(queue), failure, color)
}
