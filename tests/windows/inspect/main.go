// Inspect describes a Windows executable as Go's own readers see it. Given a second name, it
// writes there a copy that has been moved to another address, as the loader may do.
package main

import (
	"bytes"
	"debug/dwarf"
	"debug/pe"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

var order = binary.LittleEndian

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type executable struct {
	*pe.File
	header *pe.OptionalHeader64
	bytes  []byte
}

func main() {
	content := must(os.ReadFile(os.Args[1]))
	file := must(pe.NewFile(bytes.NewReader(content)))
	exe := executable{file, file.OptionalHeader.(*pe.OptionalHeader64), content}

	exe.checkSections()
	isMovable := exe.header.DllCharacteristics&pe.IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE != 0
	fmt.Println("subsystem", exe.header.Subsystem)
	fmt.Println("movable", isMovable, len(exe.directory(pe.IMAGE_DIRECTORY_ENTRY_BASERELOC)) > 0)
	fmt.Println("imports", slices.Contains(must(exe.ImportedSymbols()), "GetProcAddress:kernel32.dll"))
	if len(exe.Symbols) > 0 {
		exe.describeSymbols()
	}
	if tree := exe.directory(pe.IMAGE_DIRECTORY_ENTRY_RESOURCE); len(tree) > 0 {
		fmt.Printf("resources %q\n", exe.resources(tree, 0))
	}

	if len(os.Args) > 2 {
		exe.move(0x7654_3210_0000)
		must(0, os.WriteFile(os.Args[2], content, 0o777))
	}
}

// Windows refuses a file that breaks one of these rules, though Wine may not.
func (exe executable) checkSections() {
	page, block := exe.header.SectionAlignment, exe.header.FileAlignment
	address, offset := page, exe.header.SizeOfHeaders
	for _, section := range exe.Sections {
		isNext := section.VirtualAddress == address && section.Offset == offset
		if !isNext || section.VirtualSize == 0 || section.Size%block != 0 {
			panic(section.Name + " is out of place")
		}
		address += (section.VirtualSize + page - 1) &^ (page - 1)
		offset += section.Size
	}
	if address != exe.header.SizeOfImage || int(offset) != len(exe.bytes) {
		panic("the sections do not end with the file")
	}
}

// at returns the file from a relative address on.
func (exe executable) at(address uint32) []byte {
	for _, section := range exe.Sections {
		if offset := address - section.VirtualAddress; offset < section.Size {
			return exe.bytes[section.Offset+offset:]
		}
	}
	panic(fmt.Sprintf("%#x is not in the file", address))
}

func (exe executable) directory(number int) []byte {
	entry := exe.header.DataDirectory[number]
	if entry.Size == 0 {
		return nil
	}
	return exe.at(entry.VirtualAddress)[:entry.Size]
}

func (exe executable) describeSymbols() {
	addresses := map[string]uint32{}
	for _, symbol := range exe.Symbols {
		addresses[symbol.Name] = exe.Sections[symbol.SectionNumber-1].VirtualAddress + symbol.Value
	}
	arch := map[uint16]string{pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_ARM64: "arm64"}[exe.Machine]
	fmt.Println("entry", addresses["_rt0_"+arch+"_windows"] == exe.header.AddressOfEntryPoint)

	entries := must(exe.DWARF()).Reader()
	for entry := must(entries.Next()); entry != nil; entry = must(entries.Next()) {
		if entry.Tag == dwarf.TagSubprogram && entry.Val(dwarf.AttrName) == "main.main" {
			address := exe.header.ImageBase + uint64(addresses["main.main"])
			fmt.Println("dwarf", entry.Val(dwarf.AttrLowpc) == address)
		}
	}
}

// resources returns the leaves below a node of the tree.
func (exe executable) resources(tree []byte, node uint32) (leaves [][]byte) {
	const isBranch = 1 << 31
	count := order.Uint16(tree[node+12:]) + order.Uint16(tree[node+14:])
	for i := range uint32(count) {
		child := order.Uint32(tree[node+16+8*i+4:])
		if child&isBranch != 0 {
			leaves = append(leaves, exe.resources(tree, child&^isBranch)...)
		} else {
			leaves = append(leaves, exe.at(order.Uint32(tree[child:]))[:order.Uint32(tree[child+4:])])
		}
	}
	return leaves
}

func (exe executable) move(base uint64) {
	add := func(field []byte) { order.PutUint64(field, order.Uint64(field)+base-exe.header.ImageBase) }
	for blocks := exe.directory(pe.IMAGE_DIRECTORY_ENTRY_BASERELOC); len(blocks) > 0; {
		page, size := order.Uint32(blocks), order.Uint32(blocks[4:])
		for entry := range slices.Chunk(blocks[8:size], 2) {
			if entry := uint32(order.Uint16(entry)); entry != 0 {
				add(exe.at(page + entry&0xfff))
			}
		}
		blocks = blocks[size:]
	}

	const headersPointer, baseInHeaders = 0x3c, 48
	add(exe.bytes[order.Uint32(exe.bytes[headersPointer:])+baseInHeaders:])
}
