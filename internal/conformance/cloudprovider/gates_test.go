package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/testkit"
)

var clouds = []cloudprovider.Cloud{cloudprovider.AWS, cloudprovider.Azure, cloudprovider.GCE, cloudprovider.OpenStack, cloudprovider.VSphere}

func TestBinaries(t *testing.T) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := &subject{version: version, programs: install(t, version)}
			for _, component := range components {
				// The control: a method that accepted everything would pass the rest.
				if output, accepted := s.parses(t, component, "--feature-gates=NoSuchGate=true"); accepted {
					t.Fatalf("%s took an invented gate:\n%s", component, output)
				}
				s.everyGate(t, component)
				s.syntaxAndFlags(t, component)
			}
			s.providers(t)
			s.generated(t)
			t.Logf("%d command lines accepted and %d refused, as predicted", s.accepted, s.refused)
		})
	}
}

type subject struct {
	programs
	version           string
	accepted, refused int
}

func (s *subject) config(settings cloudprovider.Settings) cloudprovider.Config {
	settings["disable-cloud-controller"] = []string{"true"}
	return cloudprovider.Config{Version: s.version, Layers: []cloudprovider.Layer{{Name: "config.yaml", Settings: settings}}}
}

// predict returns the errors that Check expects of a component with these entries.
func (s *subject) predict(t *testing.T, component string, entries ...string) (says []string) {
	diagnosis, err := cloudprovider.Check(s.config(cloudprovider.Settings{component + "-arg": entries}), cloudprovider.CheckOptions{})
	testkit.NoError(t, err)
	for _, f := range diagnosis.Findings {
		if message, found := strings.CutPrefix(f.Message, component+" does not start: "); found && f.Severity == daytwo.Blocker {
			says = append(says, message)
		}
	}
	return says
}

func (s *subject) agree(t *testing.T, what string, says []string, output string, accepted bool) {
	t.Helper()
	printed := slices.ContainsFunc(says, func(message string) bool { return strings.Contains(output, message) })
	switch {
	case accepted && len(says) == 0:
		s.accepted++
	case !accepted && printed:
		s.refused++
	default:
		t.Errorf("%s: predicted %q; accepted is %t, and it ends:\n%s", what, says, accepted, output[max(0, len(output)-500):])
	}
}

func flags(entries []string) (args []string) {
	for _, entry := range entries {
		args = append(args, "--"+entry)
	}
	return args
}

func (s *subject) compare(t *testing.T, component string, entries ...string) {
	t.Helper()
	output, accepted := s.parses(t, component, flags(entries)...)
	s.agree(t, fmt.Sprint(component, entries), s.predict(t, component, entries...), output, accepted)
}

// everyGate tries each gate of any version with each value: those that should be
// refused one by one, and the rest together.
func (s *subject) everyGate(t *testing.T, component string) {
	names := []string{"JobTrackingWithFinalizers", "CloudDualStackNodeIPs", "CSIMigrationAws"}
	for minor := 17; minor <= 36; minor++ {
		list, err := cloudprovider.Gates(fmt.Sprint("1.", minor), "")
		testkit.NoError(t, err)
		for _, gate := range list.Gates {
			names = append(names, gate.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, value := range []string{"=true", "=false"} {
		var good []string
		for _, name := range names {
			if entry := "feature-gates=" + name + value; len(s.predict(t, component, entry)) > 0 {
				s.compare(t, component, entry)
			} else {
				good = append(good, name+value)
			}
		}
		s.compare(t, component, "feature-gates="+strings.Join(good, ","))
	}
}

func (s *subject) syntaxAndFlags(t *testing.T, component string) {
	const gates = "feature-gates="
	for _, entries := range [][]string{
		{gates + "CSIMigrationAWS"}, {gates + "InTreePluginAWSUnregister=no"}, {gates + "CSIMigration=1, CSIMigrationAWS=True"},
		{gates + "CSIMigration=false,CSIMigration=true"}, {gates + "CSIMigration=false", gates + "CSIMigration=true"},
		{gates + "DisableCloudProviders=false", gates + "DisableCloudProviders=true"},
		{gates + "kube:DisableCloudProviders=true"}, {gates + "kube:DisableCloudProviders=true,DisableKubeletCloudCredentialProviders=true"},
		{"feature-gate=CSIMigration=true"}, {"cloud-provider="}, {"cloud-config="}, {"external-cloud-volume-plugin="},
		{"enable-leader-migration=true"}, {"image-credential-provider-config="}, {"image-credential-provider-bin-dir="},
	} {
		s.compare(t, component, entries...)
	}
}

// providers covers the minors whose API server validates the provider.
func (s *subject) providers(t *testing.T) {
	if s.version < "1.29" || s.version >= "1.33" {
		return
	}
	const first, second = "feature-gates=DisableCloudProviders=false", "feature-gates=DisableKubeletCloudCredentialProviders=false"
	for _, provider := range append([]cloudprovider.Cloud{"", "external", "gcp"}, clouds...) {
		for _, gates := range [][]string{nil, {first}, {second}, {first, second}} {
			entries := append([]string{"cloud-provider=" + string(provider)}, gates...)
			output, accepted := s.validates(t, flags(entries)...)
			s.agree(t, fmt.Sprint(entries), s.predict(t, "kube-apiserver", entries...), output, accepted)
		}
	}
}

// generated runs what the set-ups, and every stage of the migrations that pass this
// version, give each component.
func (s *subject) generated(t *testing.T) {
	tried := map[string]bool{}
	try := func(config cloudprovider.Config) {
		config.Version = s.version
		diagnosis, err := cloudprovider.Check(config, cloudprovider.CheckOptions{})
		testkit.NoError(t, err)
		for _, c := range diagnosis.Effective[0].Components {
			if what := fmt.Sprint(c); !tried[what] && slices.Contains(components, c.Name) {
				tried[what] = true
				output, accepted := s.parses(t, c.Name, slices.Clone(c.Args)...)
				if c.Name == "kube-apiserver" && s.version >= "1.29" {
					output, accepted = s.validates(t, slices.Clone(c.Args)...)
				}
				s.agree(t, what, nil, output, accepted)
			}
		}
	}
	for _, cloud := range clouds {
		for _, inTree := range []bool{false, true} {
			if config, ok := setUp(t, s.version, cloud, inTree); ok {
				try(config)
			}
		}
		for _, from := range []string{"1.22", s.version} {
			s.migrate(t, from, cloud, try)
		}
	}
}

var values = cloudprovider.Values{ClusterName: "prod", CloudConfig: "/etc/cloud.conf", VCenter: "vc.example.com", Datacenter: "dc"}

func setUp(t *testing.T, version string, cloud cloudprovider.Cloud, inTree bool) (cloudprovider.Config, bool) {
	plan, err := cloudprovider.PlanSetup(cloudprovider.Config{Version: version}, cloudprovider.SetupOptions{Cloud: cloud, InTree: inTree, Values: values})
	testkit.NoError(t, err)
	config, err := cloudprovider.DecodeConfig(daytwo.File{Name: "config.yaml", Data: []byte(plan.ServerConfig)})
	testkit.NoError(t, err)
	config.Version = version
	return config, plan.Err() == nil
}

func (s *subject) migrate(t *testing.T, from string, cloud cloudprovider.Cloud, try func(cloudprovider.Config)) {
	config, ok := setUp(t, from, cloud, true)
	if !ok {
		return
	}
	plan, err := cloudprovider.PlanConfigMigration(config, cloudprovider.MigrationOptions{
		UpgradeTo: "1.36", Values: values, LeaderMigration: cloud != cloudprovider.Azure,
	})
	testkit.NoError(t, err)
	testkit.NoError(t, plan.Err())
	settings := map[string]any{}
	for key, entries := range config.Layers[0].Settings {
		settings[key] = entries
	}
	minor := "v" + s.version[:len("1.23")]
	for _, hop := range plan.Hops {
		for _, stage := range hop.Stages {
			for _, change := range stage.Changes {
				change.ApplyTo(settings)
			}
			if strings.HasPrefix(hop.Version, minor) || strings.HasPrefix(stage.Version, minor) {
				try(s.config(cloudprovider.SettingsOf(settings)))
			}
		}
	}
}
