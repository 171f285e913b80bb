package initnode

import (
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/terminal"
)

// The commands that findings ask for. Names come from a dump, so they are quoted.

// command is one of our program's, on this cluster.
func (s Snapshot) command(verb string, flags ...string) string {
	return terminal.Command(append([]string{"initnode", verb, "--cluster", s.Namespace + "/" + s.Name}, flags...)...)
}

// repair is a fix that says what a repair will do.
func (s Snapshot) repair(effect string) string {
	return "Plan a repair, which " + effect + ": " + s.command("repair")
}

func (s Snapshot) moveTo(machine string) string { return s.command("move", "--to", machine) }

func (s Snapshot) kubectl(args ...string) string {
	return terminal.Command(append([]string{"kubectl", "-n", s.Namespace}, args...)...)
}

func (s Snapshot) kubectlMachine(verb string, m Machine) string {
	return s.kubectl(verb, "machines.cluster.x-k8s.io", m.Name)
}

// accepting ends a risk's fix.
func accepting(code daytwo.Code, object string) string {
	_, name, _ := strings.Cut(object, "/")
	return "add " + terminal.Command("--allow", string(code)+"="+name)
}
