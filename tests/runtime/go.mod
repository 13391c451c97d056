module tuco/tests/runtime

go 1.26
