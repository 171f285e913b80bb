package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// FileFlag gives the command -f. The usage says what the files hold.
func (a *App) FileFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVarP(&a.Paths, "filename", "f", nil,
		usage+" (a `FILE|DIR`, repeatable; a folder gives its YAML and JSON files, and - is standard input)")
}

// Files reads every -f.
func (a *App) Files() ([]daytwo.File, error) {
	if len(a.Paths) > 0 {
		a.reading.from(strings.Join(a.Paths, ", "))
	}
	return ReadFiles(a.Paths)
}

// ReadFiles reads the files and folders that a repeatable flag names.
func ReadFiles(paths []string) (files []daytwo.File, err error) {
	var unread []error
	for _, path := range paths {
		names := []string{path}
		if path != "-" && isDir(path) {
			if names, err = filesUnder(path); err != nil {
				return nil, err
			} else if len(names) == 0 {
				return nil, input.Errorf("there is no .yaml, .yml or .json file under %s", path)
			}
		}
		for _, name := range names {
			file, err := daytwo.ReadFile(name)
			files, unread = append(files, file), append(unread, err)
		}
	}
	if err := errors.Join(unread...); err != nil {
		return nil, err
	}
	return files, nil
}

// filesUnder lists a folder's YAML and JSON files at any depth, sorted. It leaves out hidden
// entries, such as .github, an editor's lock, and the second copy in a mounted ConfigMap.
func filesUnder(dir string, ancestors ...string) (files []string, err error) {
	if slices.ContainsFunc(ancestors, func(above string) bool { return sameEntry(above, dir) }) {
		return nil, nil // a link back up
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") }) {
		path := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + entry.Name()
		if isDir(path) {
			below, err := filesUnder(path, append(ancestors, dir)...)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		} else if _, err := os.Stat(path); isData(path) || err != nil && filepath.Ext(path) == "" { // a broken link may stand for a folder
			files = append(files, path)
		}
	}
	return files, nil
}

func isData(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// NoArgs refuses arguments. Most often the shell has made them of a pattern after one -f.
func NoArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if _, err := os.Stat(args[0]); err == nil {
		return fmt.Errorf("%s follows no flag of its own: a flag such as -f takes one file, and the shell turns *.yaml into several; "+
			"give the folder, or repeat the flag for each file", args[0])
	}
	return fmt.Errorf("unexpected argument %q; see '%s --help'", args[0], cmd.CommandPath())
}
