module runtime.example/loop

go 1.26
