-gcflags=
> info line moved.go:@arm
contains no code
> info line moved.go:@arm-end
contains no code
> info line moved.go:@second-test
contains no code
> info line moved.go:@invariant
contains no code

> handle SIGSEGV nostop noprint pass
> break runtime.gopanic
> run
> backtrace
main.fault (missing=<optimized out>, a=<optimized out>, b=<optimized out>
