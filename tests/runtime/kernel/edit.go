// Quirks in what the kernel hands a new process. They are made by editing the child's own memory
// before its first instruction.

package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Tags in the auxiliary vector.
const (
	auxIgnore   = 1
	auxPageSize = 6
	auxSecure   = 23
	auxRandom   = 25
	auxVDSO     = 33
)

var edits = map[string]func(child){
	"no-vdso":     func(c child) { c.set(c.aux(auxVDSO), auxIgnore) },
	"no-random":   func(c child) { c.set(c.aux(auxRandom), auxIgnore) },
	"privileged":  func(c child) { c.set(c.aux(auxSecure)+8, 1) },
	"large-pages": func(c child) { c.set(c.aux(auxPageSize)+8, 64<<10) },

	"vdso-linked-high":   func(c child) { c.vdso().relink(0xffffffffff700000) },
	"vdso-sysv-hash":     func(c child) { c.vdso().hide(elf.DT_GNU_HASH) },
	"vdso-gnu-hash":      func(c child) { c.vdso().hide(elf.DT_HASH) },
	"vdso-no-versions":   func(c child) { c.vdso().hide(elf.DT_VERSYM) },
	"vdso-no-symbols":    func(c child) { c.vdso().hide(elf.DT_SYMTAB) },
	"vdso-no-sections":   func(c child) { c.set(c.vdso().base+0x28, 1<<40) }, // e_shoff
	"vdso-other-version": func(c child) { c.vdso().rename("LINUX_2.6", "LINUX_9.9") },
}

func runEdited(edit func(child)) {
	command := exec.Command(os.Args[0])
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	check(command.Start())
	pid := command.Process.Pid
	_, err := syscall.Wait4(pid, nil, 0, nil)
	check(err)

	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	check(err)
	var registers syscall.PtraceRegs
	check(syscall.PtraceGetRegs(pid, &registers))
	edit(child{memory, stackPointer(&registers)})

	check(syscall.PtraceDetach(pid))
	if command.Wait() != nil {
		fmt.Println(command.ProcessState)
	}
}

type child struct {
	memory *os.File
	stack  uint64
}

func (c child) read(addr, size uint64) []byte {
	data := make([]byte, size)
	_, err := c.memory.ReadAt(data, int64(addr))
	check(err)
	return data
}

func (c child) write(addr uint64, data []byte) {
	_, err := c.memory.WriteAt(data, int64(addr))
	check(err)
}

func (c child) get(addr uint64) uint64 { return binary.LittleEndian.Uint64(c.read(addr, 8)) }
func (c child) set(addr, word uint64)  { c.write(addr, binary.LittleEndian.AppendUint64(nil, word)) }

// find returns the address of a tag in a list of pairs that ends with a zero.
func (c child) find(list, tag uint64) (addr uint64, ok bool) {
	for c.get(list) != 0 && c.get(list) != tag {
		list += 16
	}
	return list, c.get(list) == tag
}

func (c child) aux(tag uint64) uint64 {
	environment := c.stack + 8*(c.get(c.stack)+2)
	for c.get(environment) != 0 {
		environment += 8
	}
	addr, ok := c.find(environment+8, tag)
	if !ok {
		panic("this kernel does not give the tag")
	}
	return addr
}

// A vdso is the child's, which this kernel linked at zero.
type vdso struct {
	child
	base uint64
	file *elf.File
}

func (c child) vdso() vdso {
	base := c.get(c.aux(auxVDSO) + 8)
	file, err := elf.NewFile(readerFrom{c.memory, int64(base)})
	check(err)
	return vdso{c, base, file}
}

type readerFrom struct {
	file  *os.File
	start int64
}

func (r readerFrom) ReadAt(p []byte, at int64) (int, error) { return r.file.ReadAt(p, r.start+at) }

func (v vdso) dynamicEntry(tag elf.DynTag) (addr uint64, ok bool) {
	return v.find(v.base+v.file.SectionByType(elf.SHT_DYNAMIC).Offset, uint64(tag))
}

func (v vdso) hide(tag elf.DynTag) {
	if entry, ok := v.dynamicEntry(tag); ok {
		v.set(entry, uint64(elf.DT_DEBUG))
	}
}

func (v vdso) rename(from, to string) {
	names := v.file.Section(".dynstr")
	start := v.base + names.Offset
	v.write(start, bytes.ReplaceAll(v.read(start, names.Size), []byte(from), []byte(to)))
}

func (v vdso) relink(origin uint64) {
	var addresses []uint64
	for i := range uint64(len(v.file.Progs)) {
		addresses = append(addresses, v.base+v.get(v.base+0x20)+56*i+16) // p_vaddr
	}
	symbols := v.file.SectionByType(elf.SHT_DYNSYM)
	for at := uint64(elf.Sym64Size); at < symbols.Size; at += elf.Sym64Size {
		addresses = append(addresses, v.base+symbols.Offset+at+8) // st_value
	}
	for _, tag := range []elf.DynTag{
		elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_STRTAB, elf.DT_SYMTAB, elf.DT_VERSYM, elf.DT_VERDEF,
	} {
		if entry, ok := v.dynamicEntry(tag); ok {
			addresses = append(addresses, entry+8)
		}
	}

	for _, addr := range addresses {
		v.set(addr, v.get(addr)+origin)
	}
}
