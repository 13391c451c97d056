module tuco/tests/runtime

go 1.26

require runtime.example/loop v0.0.0

replace runtime.example/loop => ./preempt/loop
