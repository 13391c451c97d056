// Package calls crosses between Go and C, to no other end.
package calls

/*
void nothing(void);
void take(void *pointer);
void call_back(long count);
void call_back_from_thread(long count);
*/
import "C"

import "unsafe"

func call() { C.nothing() }

// pass makes cgo check that the cell holds no pointer into Go's memory.
func pass(cell **int) { C.take(unsafe.Pointer(cell)) }

func callBack(count int) { C.call_back(C.long(count)) }

func callBackFromThread(count int) { C.call_back_from_thread(C.long(count)) }

//export answer
func answer() {}
