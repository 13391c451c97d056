-gcflags=-N -l
> break instance.go:@shadowed
> run
> print total
$1 = 7
> print copied
$2 = 3
> print word
"inner"
