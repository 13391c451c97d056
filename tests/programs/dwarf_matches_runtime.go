// Reads its own DWARF, and compares every line and inlined call with what the runtime says.
package main

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// loadOffset returns how far a position-independent program lies from the addresses in its file.
func loadOffset(file *elf.File) uintptr {
	symbols := must(file.Symbols())
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "main.main" })
	return reflect.ValueOf(main).Pointer() - uintptr(symbols[i].Value)
}

// checkLines adds to headings, by the function's address, the line of each breakpoint on a function
// that differs from the runtime's. That must be the line of its declaration.
func checkLines(lines *dwarf.LineReader, offset uintptr, headings map[uint64]int64) (count int) {
	var row dwarf.LineEntry
	for lines.Next(&row) == nil && !row.EndSequence {
		pc := uintptr(row.Address) + offset
		if file, line := runtime.FuncForPC(pc).FileLine(pc); file != row.File.Name || line != row.Line {
			if row.PrologueEnd {
				headings[uint64(runtime.FuncForPC(pc).Entry()-offset)] = int64(row.Line)
				continue
			}
			panic(fmt.Sprintf("%#x is at %s:%d, not %s:%d", pc, file, line, row.File.Name, row.Line))
		}
		count++
	}
	return count
}

func main() {
	file := must(elf.Open(must(os.Executable())))
	data, offset := must(file.DWARF()), loadOffset(file)
	names := map[dwarf.Offset]string{}
	// A call comes after those that contain it, so the innermost is the one that stays.
	callees := map[uint64]dwarf.Offset{}
	headings := map[uint64]int64{}
	rows, variables := 0, 0
	for entries := data.Reader(); ; {
		entry := must(entries.Next())
		if entry == nil {
			break
		}
		switch entry.Tag {
		case dwarf.TagCompileUnit:
			if lines := must(data.LineReader(entry)); lines != nil {
				rows += checkLines(lines, offset, headings)
			}
		case dwarf.TagSubprogram:
			names[entry.Offset] = entry.Val(dwarf.AttrName).(string)
			address, _ := entry.Val(dwarf.AttrLowpc).(uint64)
			if line, ok := headings[address]; ok && line != entry.Val(dwarf.AttrDeclLine) {
				panic(fmt.Sprintf("%s does not start on line %d", names[entry.Offset], line))
			}
		case dwarf.TagInlinedSubroutine:
			for _, pcs := range must(data.Ranges(entry)) {
				for pc := pcs[0]; pc < pcs[1]; pc++ {
					callees[pc] = entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
				}
			}
		case dwarf.TagUnspecifiedType:
			panic("a type is not described")
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			must(data.Type(entry.Val(dwarf.AttrType).(dwarf.Offset)))
			variables++
		}
	}
	for pc, callee := range callees {
		// The runtime leaves out type arguments.
		want, _, _ := strings.Cut(runtime.FuncForPC(uintptr(pc)+offset).Name(), "[")
		if got, _, _ := strings.Cut(names[callee], "["); got != want {
			panic(fmt.Sprintf("%#x is in %s, not %s", pc, want, got))
		}
	}
	if rows < 10000 || variables < 1000 || len(callees) < 10000 {
		panic(fmt.Sprint("too little: ", rows, variables, len(callees)))
	}
}
