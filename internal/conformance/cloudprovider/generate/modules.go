package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

var errNotServed = errors.New("the module proxy does not serve it")

var moduleError = regexp.MustCompile(`"Error": .*`)

// goCommand runs outside any module, so that it changes no go.sum.
func goCommand(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Stderr = os.TempDir(), os.Stderr
	out, err := command.Output()
	if bytes.Contains(out, []byte("version is not available")) {
		err = errNotServed
	}
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, bytes.Join(moduleError.FindAll(out, -1), []byte("\n")))
	}
	return out, nil
}

// modules holds the first minor of each module that declares names.
var modules = map[string]int{
	"kubernetes": 0, "apiserver": 0, "apiextensions-apiserver": 0, "component-base": 0,
	"cloud-provider": 20, "controller-manager": 20, "client-go": 30,
}

// download returns each module's folder. Patch releases add names only to
// the first two, so the others stay at the minor's anchor.
func download(ctx context.Context, v, anchor version) (map[string]string, error) {
	args := []string{"mod", "download", "-json"}
	for name, since := range modules {
		switch {
		case name == "kubernetes":
			args = append(args, "k8s.io/kubernetes@v"+v.String())
		case name == "apiserver":
			args = append(args, fmt.Sprintf("k8s.io/apiserver@v0.%d.%d", v.minor, v.patch))
		case v.minor >= since:
			args = append(args, fmt.Sprintf("k8s.io/%s@v0.%d.%d", name, anchor.minor, anchor.patch))
		}
	}
	out, err := goCommand(ctx, args...)
	dirs := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var module struct{ Path, Dir string }
		err = decoder.Decode(&module)
		dirs[strings.TrimPrefix(module.Path, "k8s.io/")] = module.Dir
	}
	return dirs, err
}
