package main

import (
	"debug/dwarf"
	"encoding/binary"
	"log"
	"slices"
)

type sight int

const (
	missing sight = iota
	partial
	whole
)

// The kinds of entry in a location list, and the operations, that either compiler uses.
const (
	endOfList   = 0
	baseIndex   = 1
	offsetPair  = 4
	opConstU    = 0x10
	opConstS    = 0x11
	opBaseReg0  = 0x70
	opBaseReg31 = 0x8f
	opRegister  = 0x90
	opFrame     = 0x91
	opPiece     = 0x93
)

type cursor []byte

func (c *cursor) take(n uint64) []byte {
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) number() uint64 {
	value, n := binary.Uvarint(*c)
	c.take(uint64(max(n, 1)))
	return value
}

// expression returns what locates a variable at the stop, or nothing.
func (s stop) expression(variable *dwarf.Entry) []byte {
	offset, isList := variable.Val(dwarf.AttrLocation).(int64)
	if !isList {
		fixed, _ := variable.Val(dwarf.AttrLocation).([]byte)
		return fixed
	}

	base, _ := s.unit.entry.Val(dwarf.AttrLowpc).(uint64)
	for list := cursor(s.build.lists[offset:]); ; {
		switch kind := list.take(1)[0]; kind {
		case endOfList:
			return nil
		case baseIndex:
			table := s.build.addresses[s.unit.entry.Val(dwarf.AttrAddrBase).(int64):]
			base = binary.LittleEndian.Uint64(table[8*list.number():])
		case offsetPair:
			start := base + list.number()
			end := base + list.number()
			if expression := list.take(list.number()); start <= s.pc && s.pc < end {
				return expression
			}
		default:
			log.Fatal("unknown kind of location: ", kind)
		}
	}
}

func judge(expression cursor, ty dwarf.Type) sight {
	var located []bool // for each byte that a piece has covered
	hasPlace := false
	for len(expression) > 0 {
		switch op := expression.take(1)[0]; {
		case op == opPiece:
			located = append(located, slices.Repeat([]bool{hasPlace}, int(expression.number()))...)
			hasPlace = false
			continue
		case op == opConstU, op == opConstS, op == opRegister, op == opFrame, opBaseReg0 <= op && op <= opBaseReg31:
			expression.number()
		}
		hasPlace = true
	}

	switch {
	case hasPlace || ty.Size() == 0:
		return whole
	case !slices.Contains(located, true):
		return missing
	case covers(located, 0, ty):
		return whole
	}
	return partial
}

// covers reports whether all but the padding of a value at offset is located.
func covers(located []bool, offset int64, ty dwarf.Type) bool {
	switch ty := ty.(type) {
	case *dwarf.TypedefType:
		return covers(located, offset, ty.Type)
	case *dwarf.StructType:
		return !slices.ContainsFunc(ty.Field, func(field *dwarf.StructField) bool {
			return !covers(located, offset+field.ByteOffset, field.Type)
		})
	}
	return ty.Size() == 0 || offset < int64(len(located)) && located[offset]
}
