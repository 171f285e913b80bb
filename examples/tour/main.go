// Command tour runs the five planners on small embedded samples. It needs no
// cluster and no credentials.
package main

import (
	"embed"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/cli"
)

//go:embed samples
var samples embed.FS

// stop is one problem, and the planner that answers it.
type stop struct {
	title, problem string
	plan           func() (daytwo.Plan, error)
}

func main() {
	cmd := cli.Program("tour", "Show five problems and their plans. It needs no cluster and no credentials.")
	cmd.Args, cmd.RunE = cli.NoArgs, func(*cobra.Command, []string) error { return tour(os.Stdout) }
	if err := cmd.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

func tour(out io.Writer) error {
	for _, s := range []stop{initNodeStop(), nodePropsStop(), cloudProviderStop(), capiImportStop(), rancherAPIStop()} {
		plan, err := s.plan()
		if err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
		fmt.Fprintf(out, "== %s ==\n%s\n\n%s\n\n", s.title, s.problem, plan)
	}
	_, err := fmt.Fprintln(out, "Each package has a program: go run ./examples/initnode --help")
	return err
}

// sample returns an embedded file. A missing one is empty, which decoders refuse.
func sample(name string) daytwo.File {
	data, _ := samples.ReadFile("samples/" + name)
	return daytwo.File{Name: name, Data: data}
}
