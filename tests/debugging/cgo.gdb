-gcflags=
> break debugging/cgo.go:@in-c
> break main.answer
> run
ask (question=21)
> print doubled
= 42
> continue
main.answer (asked=42
> continue
143
