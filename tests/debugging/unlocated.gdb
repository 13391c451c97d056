-gcflags=-dwarflocationlists=false
> break main.area
> run
> info args
p = {X = 3, Y = 4}
> up
> print point
= <optimized out>
