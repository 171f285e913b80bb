package terminal_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo/internal/terminal"
	"github.com/daytwo/daytwo/internal/testkit"
)

const unwrapped = `warning  Stuck  Node/w1
         The Node has waited for its cloud controller for an hour.
         fix: Read its log: kubectl -n kube-system logs daemonset/aws-cloud-controller-manager

STEP  ACTION  DISRUPTION  WHAT
1     patch   none        Node/w1: add the label that the rule asks for
                          + label tier=gold (rule a)

Not checked: pods: the list was forbidden to this user
data:
  note: a line of YAML that is far too long for the terminal`

func TestWrapBreaksProseButNoCommandOrYAML(t *testing.T) {
	testkit.Equal(t, terminal.Wrap(unwrapped, 52), `warning  Stuck  Node/w1
         The Node has waited for its cloud
         controller for an hour.
         fix: Read its log:
         kubectl -n kube-system logs daemonset/aws-cloud-controller-manager

STEP  ACTION  DISRUPTION  WHAT
1     patch   none        Node/w1: add the label
                          that the rule asks for
                          + label tier=gold (rule a)

Not checked: pods: the list was forbidden to this
         user
data:
  note: a line of YAML that is far too long for the terminal`)
}

func TestWrapKeepsWhatIsToBePastedOnOneLine(t *testing.T) {
	for _, paste := range []string{"--allow ChangesNetwork=fleet-default/edge", "cat /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet", "kubeadm init --help"} {
		for width := 30; width < 80; width++ {
			testkit.Contains(t, terminal.Wrap("blocker  Code  Node/a\n         To go on from here, type this: "+paste, width), paste)
		}
	}
}

func TestWrapLosesNoWordAtAnyWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		testkit.Equal(t, strings.Fields(terminal.Wrap(unwrapped, rapid.IntRange(0, 120).Draw(t, "width"))), strings.Fields(unwrapped))
	})
}
