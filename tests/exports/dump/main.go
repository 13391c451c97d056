// Dump prints all that go/importer and x/tools read from one package's export data: its exported
// declarations, and those of any package that their types mention.
//
// Usage: dump importpath archive
//
// It is built in GOPATH mode, whose default settings would make the readers drop aliases.
//
//go:debug default=go1.26
package main

import (
	"bytes"
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"regexp"
	"slices"

	"golang.org/x/tools/go/gcexportdata"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: dump importpath archive")
	}
	var out bytes.Buffer
	dump(&out, "go/importer", readWithImporter)
	dump(&out, "gcexportdata", readWithTools)
	text := out.Bytes()
	if bytes.Contains(text, []byte("#rv")) {
		text = inventedName.ReplaceAll(text, []byte(`""`))
	}
	if _, err := os.Stdout.Write(text); err != nil {
		log.Fatal(err)
	}
}

// gc names the unnamed results of a function that returns from a loop over a function, and the
// names leak into its export data. They count as no name, which is what the source says.
var inventedName = regexp.MustCompile(`"#rv\d+"`)

type reader func(files *token.FileSet, path string, archive *os.File) (*types.Package, error)

func readWithImporter(files *token.FileSet, path string, archive *os.File) (*types.Package, error) {
	open := func(string) (io.ReadCloser, error) { return archive, nil }
	return importer.ForCompiler(files, "gc", open).Import(path)
}

func readWithTools(files *token.FileSet, path string, archive *os.File) (*types.Package, error) {
	data, err := gcexportdata.NewReader(archive)
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, files, map[string]*types.Package{}, path)
}

func dump(out io.Writer, name string, read reader) {
	archive, err := os.Open(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	files := token.NewFileSet()
	pkg, err := read(files, os.Args[1], archive)
	if err != nil {
		log.Fatalf("%s: %v", name, err)
	}

	d := dumper{out: out, files: files, seen: map[types.Object]bool{}}
	d.print("%s: %s, complete %t\n", name, pkg, pkg.Complete())
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			d.reach(pkg.Scope().Lookup(name))
		}
	}
	for next := 0; next < len(d.queue); next++ {
		object := d.queue[next]
		isListed := slices.Contains(pkg.Imports(), object.Pkg())
		d.print("from %s, among the imports %t: ", object.Pkg(), isListed)
		d.declaration(object)
	}
}

type dumper struct {
	out   io.Writer
	files *token.FileSet
	seen  map[types.Object]bool
	queue []types.Object
}

func (d *dumper) print(format string, args ...any) {
	fmt.Fprintf(d.out, format, args...)
}

func (d *dumper) reach(object types.Object) {
	if object.Pkg() != nil && !d.seen[object] {
		d.seen[object] = true
		d.queue = append(d.queue, object)
	}
}

func (d *dumper) name(object types.Object) {
	d.print("%q of %v at %s", object.Name(), object.Pkg(), d.files.Position(object.Pos()))
}

func (d *dumper) declaration(object types.Object) {
	d.print("%T ", object)
	d.name(object)
	d.print(" ")
	switch object := object.(type) {
	case *types.TypeName:
		d.definition(object.Type())
	case *types.Const:
		d.typ(object.Type())
		d.constant(object.Val())
	default:
		d.typ(object.Type())
	}
	d.print("\n")
}

func (d *dumper) constant(value constant.Value) {
	d.print(" = %s %s", value.Kind(), value.ExactString())
	if value.Kind() == constant.Complex {
		d.constant(constant.Real(value))
		d.constant(constant.Imag(value))
	}
}

func (d *dumper) definition(declared types.Type) {
	switch declared := declared.(type) {
	case *types.Alias:
		d.typeParams(declared.TypeParams())
		d.print("= ")
		d.typ(declared.Rhs())
		d.print(" which is %s", types.Unalias(declared))
	case *types.Named:
		d.typeParams(declared.TypeParams())
		d.typ(declared.Underlying())
		for method := range declared.Methods() {
			d.method(method)
		}
	default:
		log.Fatalf("a type name stands for %T", declared)
	}
}

func (d *dumper) typeParams(params *types.TypeParamList) {
	for param := range params.TypeParams() {
		d.print("\n\ttype parameter ")
		d.name(param.Obj())
		d.print(" ")
		d.typ(param.Constraint())
		d.print(";")
	}
}

func (d *dumper) method(method *types.Func) {
	d.print("\n\tmethod ")
	d.name(method)
	d.print(" ")
	d.typ(method.Type())
}

func (d *dumper) variable(variable *types.Var) {
	d.print("\n\t%s ", variable.Kind())
	d.name(variable)
	d.print(" ")
	if variable.Kind() == types.RecvVar {
		// The receiver of an interface's method is the interface.
		d.print("%s", variable.Type())
	} else {
		d.typ(variable.Type())
	}
}

func (d *dumper) typ(t types.Type) {
	switch t := t.(type) {
	case *types.Basic:
		d.print("%s", t)
	case *types.TypeParam:
		d.print("#%d ", t.Index())
		d.name(t.Obj())
	case *types.Alias:
		d.use(t, t.Origin().Obj(), t.TypeArgs())
	case *types.Named:
		d.use(t, t.Origin().Obj(), t.TypeArgs())
		if t.TypeArgs().Len() > 0 {
			d.print(" with %d methods", t.NumMethods())
		}
	case *types.Pointer:
		d.around("*", t.Elem())
	case *types.Slice:
		d.around("[]", t.Elem())
	case *types.Array:
		d.around(fmt.Sprintf("[%d]", t.Len()), t.Elem())
	case *types.Chan:
		d.around(fmt.Sprintf("chan %d", t.Dir()), t.Elem())
	case *types.Map:
		d.around("map", t.Key(), t.Elem())
	case *types.Union:
		for term := range t.Terms() {
			d.around(fmt.Sprintf("term with tilde %t", term.Tilde()), term.Type())
		}
	case *types.Struct:
		d.structure(t)
	case *types.Signature:
		d.signature(t)
	case *types.Interface:
		d.iface(t)
	default:
		log.Fatalf("unexpected type %T", t)
	}
}

func (d *dumper) around(prefix string, parts ...types.Type) {
	d.print("%s", prefix)
	for _, part := range parts {
		d.print("(")
		d.typ(part)
		d.print(")")
	}
}

func (d *dumper) use(t types.Type, name *types.TypeName, args *types.TypeList) {
	d.reach(name)
	d.around(types.Id(name.Pkg(), name.Name()), slices.Collect(args.Types())...)
	d.print(" of %v", name.Pkg())
	if args.Len() > 0 {
		// The readers expand an instance themselves, which goes wrong if they do it too early.
		d.print(" expanding to %s", t.Underlying())
	}
}

func (d *dumper) structure(t *types.Struct) {
	d.print("struct {")
	for index := range t.NumFields() {
		d.variable(t.Field(index))
		d.print(" embedded %t, tag %q", t.Field(index).Embedded(), t.Tag(index))
	}
	d.print("}")
}

func (d *dumper) signature(t *types.Signature) {
	d.print("func, variadic %t (", t.Variadic())
	d.typeParams(t.RecvTypeParams())
	d.typeParams(t.TypeParams())
	if t.Recv() != nil {
		d.variable(t.Recv())
		d.reachReceiver(t.Recv().Type())
	}
	for _, list := range []*types.Tuple{t.Params(), t.Results()} {
		for variable := range list.Variables() {
			d.variable(variable)
		}
		d.print(";")
	}
	d.print(")")
}

// A receiver may be the only mention of an alias.
func (d *dumper) reachReceiver(t types.Type) {
	switch t := t.(type) {
	case *types.Pointer:
		d.reachReceiver(t.Elem())
	case *types.Alias:
		d.reach(t.Obj())
	}
}

func (d *dumper) iface(t *types.Interface) {
	d.print("interface, implicit %t, comparable %t, ", t.IsImplicit(), t.IsComparable())
	d.print("only methods %t {", t.IsMethodSet())
	for method := range t.Methods() {
		d.print("%s,", method.Id())
	}
	for method := range t.ExplicitMethods() {
		d.method(method)
	}
	d.around("\n\tembeds", slices.Collect(t.EmbeddedTypes())...)
	d.print("}")
}
