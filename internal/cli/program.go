package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// Program returns a root command with --version and shell completion. Installed as
// kubectl-NAME, its help calls it "kubectl NAME".
func Program(name, short string) *cobra.Command {
	root := &cobra.Command{Use: name, Short: short, SilenceUsage: true, SilenceErrors: true, Version: "unknown"}
	if build, ok := debug.ReadBuildInfo(); ok {
		// go build puts the commit, and "+dirty", in the module's version.
		root.Version = build.Main.Version + ", built with " + build.GoVersion
	}
	root.Flags().Bool("version", false, "print the version of this program") // cobra's own would take -v too
	if plugin, ok := strings.CutPrefix(strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), "kubectl-"); ok {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl " + plugin}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	return root
}

// Choices has the shell complete a flag's value from a list, in any letter case.
func Choices(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) (matches []string, _ cobra.ShellCompDirective) {
		for _, value := range values {
			if strings.HasPrefix(strings.ToLower(value), strings.ToLower(typed)) {
				matches = append(matches, value)
			}
		}
		return matches, cobra.ShellCompDirectiveNoFileComp
	})
}
