-gcflags=
> source $GOROOT/src/runtime/runtime-gdb.py
> break main.area
> break main.double
> run
> info args
p = {X = 3, Y = 4}
scale = 0.5
label = "box"
Name = "square"
> info locals
size = <optimized out>
> backtrace
in main.main () at
program.go:@call
> up
> info locals
point = {X = 3, Y = 4}
words = []string = {"alpha", "beta"}
ages = map[string]int = {["ada"] = 36}
queue = chan int = {11}
size = <optimized out>
> continue
> backtrace
#0  main.double (n=
program.go:@double
main.main () at
program.go:@call-double
> print main.total
= 7
