// Empty builds for any machine.
package main

func main() {}
