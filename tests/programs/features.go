// Goroutines, channels, maps, generics, reflection, defer and recover, and JSON, with garbage made throughout.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

type tree[T any] struct {
	Value    T          `json:"value"`
	Children []*tree[T] `json:"children,omitempty"`
}

func grow[T any](depth int, value func(int) T) *tree[T] {
	node := &tree[T]{Value: value(depth)}
	for range depth {
		node.Children = append(node.Children, grow(depth-1, value))
	}
	return node
}

func (node *tree[T]) all(yield func(T) bool) {
	var walk func(*tree[T]) bool
	walk = func(node *tree[T]) bool {
		return yield(node.Value) && !slices.ContainsFunc(node.Children, func(child *tree[T]) bool { return !walk(child) })
	}
	walk(node)
}

func (node *tree[T]) Describe(prefix string) string { return fmt.Sprint(prefix, node.Value) }

func expect[T comparable](got, want T) {
	if got != want {
		panic(fmt.Sprintf("got %v, want %v", got, want))
	}
}

func concurrentCounts() {
	words, counts := make(chan string), map[string]int{}
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			for word := range grow(5, func(depth int) string { return strings.Repeat("x", depth) }).all {
				words <- word
			}
		})
	}
	go func() { senders.Wait(); close(words) }()
	for word := range words {
		counts[word]++
	}
	expect(fmt.Sprint(slices.Sorted(maps.Values(counts))), "[8 40 160 480 960 960]")
}

func divide(x, y int) (quotient int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			quotient, err = -1, fmt.Errorf("recovered: %w", cause.(error))
		}
	}()
	return x / y, nil
}

func main() {
	concurrentCounts()

	quotient, err := divide(1, 0)
	expect(quotient, -1)
	expect(errors.Unwrap(err).Error(), "runtime error: integer divide by zero")

	original := grow(5, func(depth int) map[string]float64 { return map[string]float64{"half": float64(depth) / 2} })
	text, err := json.Marshal(original)
	expect(err, nil)
	var decoded *tree[map[string]float64]
	expect(json.Unmarshal(text, &decoded), nil)
	expect(reflect.DeepEqual(original, decoded), true)

	described := reflect.ValueOf(decoded).MethodByName("Describe").Call([]reflect.Value{reflect.ValueOf("root: ")})
	expect(described[0].String(), "root: map[half:2.5]")
	expect(reflect.TypeOf(decoded).String(), "*main.tree[map[string]float64]")
}
