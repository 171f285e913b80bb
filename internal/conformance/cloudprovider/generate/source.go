package main

import (
	"cmp"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
)

// source is the names that a version's source declares. It sees too much and too little,
// such as flags for Windows and none of klog's, so only its changes are used.
type source snapshot

func (c clone) readSource(ctx context.Context, v version) (source, error) {
	folder, err := os.MkdirTemp("", "kubernetes-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	dirs, err := c.unpack(ctx, v, folder)
	if err != nil {
		return nil, err
	}
	r := &reader{dirs: dirs, minor: v.minor, names: source{}}
	r.readGates()
	r.readFlags()
	r.readPlugins()
	return r.names, r.err
}

// gates returns the gates of all components.
func (s source) gates() map[string]state {
	gates := map[string]state{}
	for k, gate := range s {
		if k.kind == kindGate {
			gates[k.name] = gate
		}
	}
	return gates
}

// carry applies the change between two sources to what was known at the first.
func carry(known snapshot, from, to source) snapshot {
	next := snapshot{}
	maps.Copy(next, known)
	for k := range union(snapshot(from), snapshot(to)) {
		before, was := from[k]
		after, is := to[k]
		last, isKnown := known[k]
		after.instead = cmp.Or(after.instead, last.instead)
		before.instead = after.instead // only its wording changed
		switch {
		case !is:
			delete(next, k)
		case !was, isKnown && before != after:
			next[k] = after
		}
	}
	return next
}

type reader struct {
	dirs  map[string]string
	minor int
	names source
	err   error
}

// parse returns the files for Linux that match patterns such as "apiserver/pkg/features/*.go".
func (r *reader) parse(patterns ...string) (files []*ast.File) {
	for _, pattern := range patterns {
		module, rest, _ := strings.Cut(pattern, "/")
		if r.dirs[module] == "" {
			continue
		}
		paths, err := filepath.Glob(filepath.Join(r.dirs[module], rest))
		r.err = cmp.Or(r.err, err)
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, "_windows.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if r.err = cmp.Or(r.err, err); err == nil {
				files = append(files, file)
			}
		}
	}
	return files
}

func (r *reader) declare(kind, name string, s state, components ...string) {
	if components == nil {
		components = binaries.Components
	}
	for _, component := range components {
		r.names[key{kind, name, component}] = s
	}
}

// nodes calls visit for each node of one type.
func nodes[T ast.Node](files []*ast.File, visit func(T)) {
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if found, ok := node.(T); ok {
				visit(found)
			}
		}
	}
}

// constants holds the string constants of some files, by their unqualified names.
type constants map[string]string

func constantsOf(files []*ast.File) constants {
	c := constants{}
	nodes(files, func(spec *ast.ValueSpec) {
		for i, value := range spec.Values {
			if text := c.text(value); text != "" {
				c[spec.Names[i].Name] = text
			}
		}
	})
	return c
}

// text returns the value of a string or a constant, or "".
func (c constants) text(expr ast.Expr) string {
	if literal, ok := expr.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		text, _ := strconv.Unquote(literal.Value) // the parser has checked it
		return text
	}
	return c[lastName(expr)]
}

// lastName returns b of b, a.b and T(a.b).
func lastName(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.CallExpr:
		if len(e.Args) == 1 {
			return lastName(e.Args[0])
		}
	}
	return ""
}
