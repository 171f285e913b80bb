package release

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

func at(component string, minor int) Binary {
	return Binary{Component: component, Minor: minor, Patch: math.MaxInt32}
}

// The parser checks nothing, so the table's form is held here.
func TestTableIsWellFormed(t *testing.T) {
	const step = `1\.\d+(\.\d+)?\*? (gone|known|(alpha |beta |stable |deprecated )?(on|off)( locked)?( needs=[\w,]+)?|deprecated( instead=[a-z-]+)?)`
	row := regexp.MustCompile(`^(#.*|minor\t1\.\d+\.\d+\t(measured|source)\t1\.\d+\.\d+|(gate|flag|plugin)\t[\w-]+\t[a-z,-]+\t` + step + `(; ` + step + `)*)\r?\n$`)
	for line := range strings.Lines(tableText) {
		if !row.MatchString(line) {
			t.Errorf("malformed row %q", line)
		}
	}
	for minor := OldestMinor; minor <= NewestInTable(); minor++ {
		b := at("kubelet", minor)
		if unmet := b.UnmetNeeds(map[string]bool{"AllAlpha": false}); unmet != nil {
			t.Errorf("1.%d would not start with its defaults: %v", minor, unmet)
		}
		for _, gate := range b.Entries(GateName) {
			for _, need := range gate.Needs {
				if !b.Lookup(GateName, need).Known {
					t.Errorf("1.%d: %s needs %s, which it does not have", minor, gate.Name, need)
				}
			}
		}
	}
	testkit.Equal(t, []bool{Measured(25), Measured(26)}, []bool{true, false})
}

func TestTableRefusals(t *testing.T) {
	const api, kubelet = "kube-apiserver", "kubelet"
	emulating := Binary{Component: api, Minor: 33, Emulates: 32}
	for _, c := range [][2]string{
		{at(kubelet, 24).GateError("CSIMigrationAWS", false), ""},
		{at(kubelet, 25).GateError("CSIMigrationAWS", false), "cannot set feature gate CSIMigrationAWS to false, feature is locked to true"},
		{at(kubelet, 27).GateError("CSIMigrationAWS", true), "unrecognized feature gate: CSIMigrationAWS"},
		{at(kubelet, 21).GateError("ControllerManagerLeaderMigration", true), "unrecognized feature gate: ControllerManagerLeaderMigration"},
		{at("kube-controller-manager", 21).GateError("ControllerManagerLeaderMigration", true), ""},
		{emulating.GateError("SidecarContainers", false), ""},
		{at(api, 33).GateError("SidecarContainers", false), "cannot set feature gate SidecarContainers to false, feature is locked to true"},
		{at(kubelet, 25).FlagError("log_file"), ""},
		{at(kubelet, 26).FlagError("log_file"), "unknown flag: --log_file"},
		{at("kube-controller-manager", 20).FlagError("concurrent_rc_syncs"), ""},
		{at("kube-controller-manager", 21).FlagError("concurrent_rc_syncs"), ""},
		{Binary{Component: api, Minor: 27, Patch: 6}.GateError("UnauthenticatedHTTP2DOSMitigation", true), "unrecognized feature gate: UnauthenticatedHTTP2DOSMitigation"},
		{Binary{Component: api, Minor: 27, Patch: 7}.GateError("UnauthenticatedHTTP2DOSMitigation", true), ""},
		{at(kubelet, 37).FlagError("housekeeping-interval"), ""},
		{at(api, 23).FlagError("insecure-port"), ""}, // which --help hides
		{at(api, 25).PluginError(PluginFlags[1], "PodSecurityPolicy"), `disable-admission-plugins plugin "PodSecurityPolicy" is unknown`},
		{at(kubelet, 30).NearestName(GateName, "graceful_node_shutdown"), "GracefulNodeShutdown"},
		{at(kubelet, 30).NearestName(FlagName, "max-pod"), "max-pods"},
	} {
		testkit.Equal(t, c[0], c[1])
	}
}

func TestFirstRefusal(t *testing.T) {
	for value, want := range map[bool]int{false: 25, true: 27} {
		first, _ := at("kubelet", 22).FirstRefusal(GateName, "CSIMigrationAWS", value)
		testkit.Equal(t, first.Minor, want)
	}
}

func TestAllAlphaYieldsToAName(t *testing.T) {
	b := at("kubelet", 30)
	testkit.Equal(t, b.GateIsOn("MemoryQoS", nil), false)
	testkit.Equal(t, b.GateIsOn("MemoryQoS", map[string]bool{"AllAlpha": true}), true)
	testkit.Equal(t, b.GateIsOn("MemoryQoS", map[string]bool{"AllAlpha": true, "MemoryQoS": false}), false)
}

func TestTakenByRKE2(t *testing.T) {
	testkit.Equal(t, []bool{at("kubelet", 30).TakenByRKE2("log_file"), at("kube-proxy", 30).TakenByRKE2("log-file")}, []bool{true, false})
}
