package main

import (
	"debug/dwarf"
	"debug/elf"
	"log"
	"slices"
	"strings"
)

// A build is what DWARF says about one executable.
type build struct {
	data      *dwarf.Data
	lists     []byte // .debug_loclists
	addresses []byte // .debug_addr
	stops     map[position][]stop
}

// A scope is a unit, a function, an inlined call or a block.
type scope struct {
	entry     *dwarf.Entry
	ranges    [][2]uint64
	variables []*dwarf.Entry
	children  []*scope
}

// A stop is the first instruction of a line, in one function or inlined call.
type stop struct {
	build  *build
	unit   *scope
	pc     uint64
	scopes []*scope // from the function or call inwards
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func readBuild(path string) *build {
	file := must(elf.Open(path))
	b := &build{data: must(file.DWARF()), stops: map[position][]stop{}}
	b.lists = must(file.Section(".debug_loclists").Data())
	if section := file.Section(".debug_addr"); section != nil {
		b.addresses = must(section.Data())
	}

	r := b.data.Reader()
	for entry := must(r.Next()); entry != nil; entry = must(r.Next()) {
		if name, _ := entry.Val(dwarf.AttrName).(string); slices.Contains(packages, name) {
			b.addStops(name, b.readScope(r, entry))
		} else {
			r.SkipChildren()
		}
	}
	return b
}

func (b *build) readScope(r *dwarf.Reader, entry *dwarf.Entry) *scope {
	s := &scope{entry: entry, ranges: must(b.data.Ranges(entry))}
	for entry.Children {
		switch child := must(r.Next()); child.Tag {
		case 0:
			return s
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			s.variables = append(s.variables, child)
		default:
			s.children = append(s.children, b.readScope(r, child))
		}
	}
	return s
}

func (s *scope) contains(pc uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] })
}

// frameAt returns the innermost function or inlined call that has pc, and its blocks that do.
func (s *scope) frameAt(pc uint64) (scopes []*scope) {
	for {
		i := slices.IndexFunc(s.children, func(child *scope) bool { return child.contains(pc) })
		if i < 0 {
			return scopes
		}
		if s = s.children[i]; s.entry.Tag != dwarf.TagLexDwarfBlock {
			scopes = nil
		}
		scopes = append(scopes, s)
	}
}

func (b *build) addStops(path string, unit *scope) {
	lines := must(b.data.LineReader(unit.entry))
	if lines == nil {
		return
	}
	add := func(file *dwarf.LineFile, line int, next stop, replaces bool) {
		_, name, isOwn := strings.Cut(file.Name, "/"+path+"/")
		if !isOwn || len(next.scopes) == 0 {
			return
		}
		at := position{path + "/" + name, line}
		i := slices.IndexFunc(b.stops[at], func(s stop) bool { return s.scopes[0] == next.scopes[0] })
		if i < 0 {
			b.stops[at] = append(b.stops[at], next)
		} else if replaces {
			b.stops[at][i] = next
		}
	}

	for row := new(dwarf.LineEntry); lines.Next(row) == nil; {
		if row.IsStmt && !row.EndSequence {
			add(row.File, row.Line, stop{b, unit, row.Address, unit.frameAt(row.Address)}, row.PrologueEnd)
		}
	}

	// On a line that has only an inlined call, Delve stops where that starts.
	var addCalls func(s *scope, frame []*scope)
	addCalls = func(s *scope, frame []*scope) {
		if line, ok := s.entry.Val(dwarf.AttrCallLine).(int64); ok && len(s.ranges) > 0 {
			file := lines.Files()[s.entry.Val(dwarf.AttrCallFile).(int64)]
			add(file, int(line), stop{b, unit, s.ranges[0][0], frame}, false)
		}
		if s.entry.Tag != dwarf.TagLexDwarfBlock {
			frame = nil
		}
		for _, child := range s.children {
			addCalls(child, append(slices.Clip(frame), s))
		}
	}
	addCalls(unit, nil)
}

// attribute looks in the entry, and then in its abstract origin.
func (b *build) attribute(entry *dwarf.Entry, name dwarf.Attr) any {
	origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	if value := entry.Val(name); value != nil || !ok {
		return value
	}
	r := b.data.Reader()
	r.Seek(origin)
	return must(r.Next()).Val(name)
}

// sight judges the innermost entry of the variable's name that may stand for it.
func (s stop) sight(v variable) sight {
	var found *dwarf.Entry
	for _, scope := range s.scopes {
		for _, entry := range scope.variables {
			name, _ := s.build.attribute(entry, dwarf.AttrName).(string)
			if strings.TrimPrefix(name, "&") != v.name {
				continue
			}
			if found == nil || s.build.attribute(entry, dwarf.AttrDeclLine) == int64(v.line) {
				found = entry
			}
		}
	}
	if found == nil {
		return missing
	}

	ty := must(s.build.data.Type(s.build.attribute(found, dwarf.AttrType).(dwarf.Offset)))
	return judge(s.expression(found), ty)
}
