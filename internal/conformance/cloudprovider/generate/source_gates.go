package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
)

const loggingGates = "component-base/logs/api/v1/kube_features.go"

var gateFiles = []string{
	"client-go/features/known_features.go",
	loggingGates, "component-base/*/features/*.go",
	"controller-manager/pkg/features/*.go", "apiextensions-apiserver/pkg/features/*.go", "apiserver/pkg/features/*.go",
	"kubernetes/pkg/features/*.go", // last, as it overrides the others
}

var stages = map[string]string{"Alpha": "alpha", "Beta": "beta", "GA": "stable", "Deprecated": "deprecated"}

// readGates reads the maps from a gate to its specification, to a list of those by version,
// or to the gates that it needs.
func (r *reader) readGates() {
	files := r.parse(gateFiles...)
	names := constantsOf(files)
	gates, needs := map[string]state{}, map[string][]string{}
	nodes(files, func(entry *ast.KeyValueExpr) {
		name := names.text(entry.Key)
		value, ok := entry.Value.(*ast.CompositeLit)
		if !ok || name == "" {
			return
		}
		if gate, ok := r.specification(value, names); ok {
			gates[name] = gate
		}
		for _, element := range value.Elts {
			if version, ok := element.(*ast.CompositeLit); ok {
				if gate, ok := r.specification(version, names); ok {
					gates[name] = gate
				}
			} else if need := names.text(element); need != "" {
				needs[name] = append(needs[name], need)
			}
		}
	})
	for name, gate := range gates {
		gate.needs = strings.Join(needs[name], ",")
		r.declare(kindGate, name, gate)
	}
	// kube-proxy took on the logging gates later than the others.
	if !calls(r.parse(flagFiles[binaries.Proxy]...), "logsapi", "AddFeatureGates") {
		for _, name := range constantsOf(r.parse(loggingGates)) {
			delete(r.names, key{kindGate, name, binaries.Proxy})
		}
	}
}

// specification reads a FeatureSpec, unless it is for a later version.
func (r *reader) specification(literal *ast.CompositeLit, names constants) (gate state, ok bool) {
	fields := map[string]ast.Expr{}
	for _, element := range literal.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok {
			fields[lastName(field.Key)] = field.Value
		}
	}
	minor := func(field string) (minor int) {
		if call, ok := fields[field].(*ast.CallExpr); ok {
			_, err := fmt.Sscanf(names.text(call.Args[0]), "1.%d", &minor)
			r.err = cmp.Or(r.err, err)
		}
		return minor
	}
	gate = state{
		stage: stages[lastName(fields["PreRelease"])],
		on:    lastName(fields["Default"]) == "true", locked: lastName(fields["LockToDefault"]) == "true",
	}
	// Unless it is told otherwise, a binary stays compatible with the minor before it.
	return gate, gate.stage != "" && minor("Version") <= r.minor && minor("MinCompatibilityVersion") < r.minor
}
