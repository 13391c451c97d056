module newer

go 1.27
