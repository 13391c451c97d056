module windows

go 1.26
