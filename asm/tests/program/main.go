package main

func sum(n int) int
func constant() float64

func main() { println(sum(100000), constant()) }
