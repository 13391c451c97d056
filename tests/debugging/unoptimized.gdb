-gcflags=all=-N -l
> break program.go:@variables
> run
main.main () at
> info locals
point = {X = 3, Y = 4}
shape = {Point = {X = 3, Y = 4}, Name = "square", Corners = {{X = 1, Y = 2}, {X = 5, Y = 6}}, Next = 0x0}
words = []string = {"alpha", "beta"}
ages = map[string]int = {["ada"] = 36}
[77] = 5929
queue = chan int = {11}
escaped = 5
> print main.total
= 7
> print main.Green
= 1
> info goroutines
1 running
waiting  runtime.

> break program.go:@inner
> continue
> print depth
= "inner"
> break program.go:@outer
> continue
> output depth + 100
101

> next
// call
> step
main.area (p=..., scale=0.5, label="box"
> next
> next
// area-return
> backtrace
main.area
in main.main () at
program.go:@call
> info args
p = {X = 3, Y = 4}
Name = "square"
> print size
= 15

> break program.go:@closure
> continue
main.main.func1 (n=9)
> info locals
size = 45
point = {X = 3, Y = 4}
> break program.go:@generic
> continue
> print list
= []string = {"alpha", "beta"}
> set variable list.array = list.array + 1
> continue
66 beta map[ada:36]
