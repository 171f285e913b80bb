package checkup

import (
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/reach"
	"github.com/daytwo/daytwo/internal/terminal"
)

// words are the words of a command line, not yet quoted.
type words []string

// flag adds a flag, unless its value is empty.
func (w words) flag(name, value string) words {
	if value == "" {
		return w
	}
	return w.with(name, value)
}

func (w words) with(more ...string) words { return slices.Concat(w, more) }

func (w words) String() string { return terminal.Command(w...) }

func (w words) forAnyCode(daytwo.Code) string { return w.String() }

// source gives another program the input that this run had.
func (o Options) source() (flags words) {
	for _, path := range o.Paths {
		flags = flags.with("-f", path)
	}
	return flags.flag("--kubeconfig", o.Kubeconfig).flag("--context", o.Context)
}

func (m member) kubeconfigFile() string { return m.Namespace + "_" + m.Name + ".kubeconfig" }

// saveKubeconfig is the command that writes kubeconfigFile, for its owner alone.
func (m member) saveKubeconfig(o Options) string {
	get := words{"kubectl", "get", "secret", "-n", m.Namespace, m.secretName(), "-o", "go-template={{.data." + reach.SecretKey + "|base64decode}}"}.
		with(o.source()...)
	if m.rancher != nil {
		get = words{"rancherapi", "kubeconfig", "--cluster", m.String()}
	}
	return "(umask 077; " + get.String() + " > " + words{m.kubeconfigFile()}.String() + ")"
}

// initNodeCommands gives the command of initnode that plans a fix. For any other code it is status.
var initNodeCommands = map[daytwo.Code]string{
	initnode.CodeDeadInitNode: "repair", initnode.CodeDeadServer: "repair", initnode.CodeStrayMark: "repair",
	initnode.CodePinAmbiguous: "repair", initnode.CodePinLeftBehind: "repair", initnode.CodePinMatchesNone: "repair",
	initnode.CodePinnedMachineDeleting: "repair", initnode.CodePinnedMachineUnfit: "repair",
	initnode.CodeDeletionHeld: "repair", initnode.CodeOperationStalled: "repair", initnode.CodeElectionBlocked: "repair",
	initnode.CodeUnmanagedInitNode: "move", initnode.CodeMoveUnderWay: "move",
}
