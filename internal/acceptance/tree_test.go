package acceptance

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

const (
	module = "github.com/daytwo/daytwo"
	root   = "../.."
)

// tree returns the project's files by their path from its root, without the
// hidden folders.
func tree(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	testkit.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") && path != ".ci" {
			return fs.SkipDir
		}
		// In a linked work tree .git is a file, and git in a copy that had it would write to the real repository.
		if err == nil && entry.Type().IsRegular() && path != ".git" {
			files[path] = string(testkit.File(t, filepath.Join(root, path)).Data)
		}
		return err
	}))
	return files
}

// run runs a command that must succeed, and returns its standard output.
func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, &stderr)
	}
	return string(out)
}
