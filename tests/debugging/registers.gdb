-gcflags=
> break registers.go:@in-registers
> break main.record
> run
> print total
= 15
> print index
= 2
> print ratio
= 1.5
> continue
> backtrace
main.note (level=2
