-toolexec=tuco toolexec --only=link
> break main.area
> break main.double
> run
> info args
p = {X = 3, Y = 4}
scale = 0.5
label = "box"
Name = "square"
> up
> print words
= []string = {"alpha", "beta"}
> print ages
= map[string]int = {["ada"] = 36}
> continue
> backtrace
main.double (
program.go:@double
main.main () at
program.go:@call-double
> print main.total
= 7
> print main.Green
= 1
> info goroutines
1 running
