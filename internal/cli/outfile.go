package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/daytwo/daytwo"
)

const (
	outputFlag = "daytwo.io/output"
	inputPaths = "daytwo.io/inputs"
)

// OutputFlag gives the command a flag that names a file for [App.WriteFile]. Every other
// flag whose usage shows `FILE` or `DIR` names an input.
func OutputFlag(cmd *cobra.Command, path *string, name, usage string) {
	cmd.Flags().StringVar(path, name, "", usage)
	_ = cmd.Flags().SetAnnotation(name, outputFlag, []string{}) // it fails only for an unknown flag
}

// Input adds files that the command reads or edits, and that no flag names by itself. They
// need not exist. A folder stands for each YAML or JSON file that is or will be under it.
// The error says that an output would replace one.
func Input(cmd *cobra.Command, paths ...string) error {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[inputPaths] += "\x00" + strings.Join(paths, "\x00")
	return checkOutputs(cmd)
}

// WriteFile is the one way to write an output. It replaces an earlier output, but never an
// input, by any path or link. Only its owner may read a new file.
func (a *App) WriteFile(path string, data []byte) error {
	if err := checkOutput(path, inputs(a.running)); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// WriteFiles writes files with plain names into a folder, which it makes, and returns their paths. It
// checks them all first, and writes through no link, which could lead out of the folder.
func (a *App) WriteFiles(dir string, files []daytwo.File) ([]string, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	paths, read := make([]string, len(files)), inputs(a.running)
	for i, file := range files {
		paths[i] = strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + file.Name
		if existing, err := os.Lstat(paths[i]); filepath.Base(file.Name) != file.Name || err == nil && !existing.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is a link, or is no plain file in %s; move it away, or choose another folder", paths[i], dir)
		} else if err := checkOutput(paths[i], read); err != nil {
			return nil, err
		}
	}
	for i, file := range files {
		if err := os.WriteFile(paths[i], file.Data, 0o600); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// checkOutputs comes first, so that a run does not do half its work and then refuse.
func checkOutputs(cmd *cobra.Command) (err error) {
	var earlier []*pflag.Flag
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		path := flag.Value.String()
		if _, isOutput := flag.Annotations[outputFlag]; !isOutput || err != nil {
			return
		}
		if path == "" {
			err = fmt.Errorf("--%s: the name of the file is empty", flag.Name)
		} else if i := slices.IndexFunc(earlier, func(other *pflag.Flag) bool { return sameFile(path, other.Value.String()) }); i >= 0 {
			err = fmt.Errorf("--%s and --%s would both write %s; give each a file of its own", earlier[i].Name, flag.Name, path)
		} else {
			err = checkOutput(path, inputs(cmd))
		}
		earlier = append(earlier, flag)
	})
	return err
}

// The Kubernetes client and the clouds' SDKs read these files unasked.
var (
	inputVariables = []string{
		"KUBECONFIG", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CA_BUNDLE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE", "SSL_CERT_FILE",
	}
	inputsAtHome = []string{".kube/config", ".aws/config", ".aws/credentials"}
)

func inputs(cmd *cobra.Command) []string {
	paths := strings.Split(cmd.Annotations[inputPaths], "\x00")
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		shown, _ := pflag.UnquoteUsage(flag)
		_, isOutput := flag.Annotations[outputFlag]
		if shown = strings.ToUpper(shown); isOutput || !strings.Contains(shown, "FILE") && !strings.Contains(shown, "DIR") {
			return
		}
		if list, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			paths = append(paths, list.GetSlice()...)
		} else if !isDir(flag.Value.String()) { // which of its files are read is for Input to say
			paths = append(paths, flag.Value.String())
		}
	})
	for _, name := range inputVariables {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, path := range inputsAtHome {
			paths = append(paths, filepath.Join(home, path))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func checkOutput(path string, inputs []string) error {
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() { // such as /dev/stdout, which loses nothing
		return nil
	}
	for _, input := range inputs {
		files := []string{input}
		if stdin, _ := os.Stdin.Stat(); input == "-" && os.SameFile(existing, stdin) {
			return fmt.Errorf("writing %s would overwrite the file on standard input; choose another name", path)
		} else if isDir(input) {
			if dir, name := target(path); isData(name) && isUnder(dir, input) {
				return fmt.Errorf("%s is among the inputs in the folder %s; write it elsewhere", path, input)
			}
			files, _ = filesUnder(input) // reading them reports the error
		}
		if i := slices.IndexFunc(files, func(file string) bool { return sameFile(path, file) }); i >= 0 {
			return fmt.Errorf("writing %s would overwrite the input %s; choose another name", path, files[i])
		}
	}
	return nil
}

// sameFile also knows two paths to a file that does not exist yet.
func sameFile(a, b string) bool {
	dirA, nameA := target(a)
	dirB, nameB := target(b)
	return sameEntry(a, b) || nameA == nameB && sameEntry(dirA, dirB)
}

func sameEntry(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB) // false for a missing one
}

// target follows links, also dangling ones. It cleans no path: "link/.." is not ".".
func target(path string) (dir, name string) {
	const mostLinks = 40
	for range mostLinks {
		dir, name = filepath.Split(path)
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = dir + next
		}
	}
	return dir + ".", name
}

func isUnder(dir, ancestor string) bool {
	parent := dir + string(filepath.Separator) + ".."
	return sameEntry(dir, ancestor) || isDir(parent) && !sameEntry(dir, parent) && isUnder(parent, ancestor)
}
