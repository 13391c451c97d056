package main

import (
	"go/ast"
	gobuild "go/build"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"path/filepath"
)

// A position's file is its package's path and its own name.
type position struct {
	file string
	line int
}

type variable struct {
	name string
	line int
}

// readStatements gives the variables in scope at each line on which a statement starts.
func readStatements(path string) map[position][]variable {
	listed, err := gobuild.Import(path, "", 0)
	if err != nil {
		log.Fatal(err)
	}
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(fset, filepath.Join(listed.Dir, name), nil, 0)
		if err != nil {
			log.Fatal(err)
		}
		files = append(files, file)
	}

	// Scopes come out right without the imports.
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}, Scopes: map[ast.Node]*types.Scope{}}
	config := types.Config{Error: func(error) {}}
	_, _ = config.Check(path, fset, files, info)

	r := sourceReader{path, fset, info, map[position][]variable{}}
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				r.function(node.Type, node.Body)
			case *ast.FuncLit:
				r.function(node.Type, node.Body)
			}
			return true
		})
	}
	return r.statements
}

type sourceReader struct {
	path       string
	fset       *token.FileSet
	info       *types.Info
	statements map[position][]variable
}

func (r *sourceReader) function(signature *ast.FuncType, body *ast.BlockStmt) {
	own := r.info.Scopes[signature]
	if own == nil || body == nil {
		return
	}

	// Of the outer variables, a closure has only those that it uses.
	used := map[types.Object]bool{}
	ast.Inspect(body, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok {
			used[r.info.Uses[name]] = true
		}
		return true
	})

	ast.Inspect(body, func(node ast.Node) bool {
		switch node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.BlockStmt:
		case ast.Stmt:
			r.statement(node.Pos(), own, used)
		}
		return true
	})
}

func (r *sourceReader) statement(pos token.Pos, own *types.Scope, used map[types.Object]bool) {
	start := r.fset.Position(pos)
	at := position{r.path + "/" + filepath.Base(start.Filename), start.Line}
	innermost := own.Innermost(pos)
	if _, isSeen := r.statements[at]; isSeen || innermost == nil {
		return
	}

	inScope, isOuter := []variable{}, false
	for scope := innermost; scope.Parent() != types.Universe; scope = scope.Parent() {
		for _, name := range scope.Names() {
			v, ok := scope.Lookup(name).(*types.Var)
			if _, found := innermost.LookupParent(name, pos); ok && found == v && (!isOuter || used[v]) {
				inScope = append(inScope, variable{name, r.fset.Position(v.Pos()).Line})
			}
		}
		isOuter = isOuter || scope == own
	}
	r.statements[at] = inScope
}
