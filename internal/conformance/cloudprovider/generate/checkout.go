package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

var errNoTag = errors.New("the clone has no such tag")

// staged holds the first minor of each staging module that declares names.
var staged = map[string]int{
	"apiserver": 0, "apiextensions-apiserver": 0, "component-base": 0,
	"cloud-provider": 20, "controller-manager": 20, "client-go": 30,
}

// clone is the path of a clone of kubernetes/kubernetes, with its tags. It is only read.
type clone string

// unpack writes a version's source into a folder, and returns where each module is.
func (c clone) unpack(ctx context.Context, v version, into string) (map[string]string, error) {
	tag := "refs/tags/v" + v.String()
	if exec.CommandContext(ctx, "git", "-C", string(c), "show-ref", "--quiet", "--verify", tag).Run() != nil {
		return nil, fmt.Errorf("%s: %w: v%s", c, errNoTag, v)
	}
	dirs, paths := map[string]string{"kubernetes": into}, []string{"cmd", "pkg", "plugin"}
	for name, since := range staged {
		if path := "staging/src/k8s.io/" + name; v.minor >= since {
			dirs[name], paths = filepath.Join(into, path), append(paths, path)
		}
	}
	archive := filepath.Join(into, "source.tar")
	for _, command := range [][]string{
		append([]string{"git", "-C", string(c), "archive", "-o", archive, tag}, paths...),
		{"tar", "-xf", archive, "-C", into},
	} {
		if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s on v%s: %w\n%s", command[0], v, err, out)
		}
	}
	return dirs, nil
}
