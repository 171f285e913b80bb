package cloudprovider

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestTheVerdictOnAnyName(t *testing.T) {
	const kubeletArg, serverArg = "kubelet-arg: ", "kube-apiserver-arg: "
	for name, tt := range map[string]struct {
		from, to, config, blocker string
		says                      []string
	}{
		"a gate at its default": {"1.24+k3s", "1.25", serverArg + "feature-gates=TTLAfterFinished=true,GracefulNodeShutdown=true",
			"UnknownGate FeatureGate/kube-apiserver/TTLAfterFinished", []string{"On 1.25: kube-apiserver does not start: unrecognized feature gate: TTLAfterFinished",
				"Remove it from kube-apiserver-arg in config.yaml.", "safe from 1.21 on"}},
		"a gate that is off": {"1.24", "1.25", kubeletArg + "feature-gates=EphemeralContainers=false", "LockedGate FeatureGate/kubelet/EphemeralContainers",
			[]string{"feature is locked to true", "locked to its default from 1.25", "changes behaviour"}},
		"a feature that was dropped": {"1.25", "1.26", kubeletArg + "feature-gates=DynamicKubeletConfig=true", "UnknownGate FeatureGate/kubelet/DynamicKubeletConfig",
			[]string{"what it turns on is then off"}},
		"a gate of the future": {"1.24", "", kubeletArg + "feature-gates=SidecarContainers=true", "UnknownGate FeatureGate/kubelet/SidecarContainers", []string{"1.28 does"}},
		"a gate that never was": {"1.30", "", kubeletArg + "feature-gates=SideCarContainer=true", "UnknownGate FeatureGate/kubelet/SideCarContainer",
			[]string{"The nearest is SidecarContainers."}},
		"a flag that is gone": {"1.28", "", "kube-controller-manager-arg: [pod-eviction-timeout=1m, node-monitor-grace-period=30s]",
			"UnknownFlag Flag/kube-controller-manager/pod-eviction-timeout", []string{"unknown flag: --pod-eviction-timeout", "removed in 1.27", "That is safe"}},
		"a flag whose loss counts": {"1.29", "1.30", kubeletArg + "azure-container-registry-config=/etc/a.json",
			"UnknownFlag Flag/kubelet/azure-container-registry-config", []string{"changes behaviour", "acr-credential-provider"}},
		"a runtime that is gone": {"1.23+k3s", "1.24", kubeletArg + "container-runtime=docker", "SettingRefused Flag/kubelet/container-runtime",
			[]string{"On 1.24: kubelet does not start: unsupported CRI runtime", "cri-dockerd"}},
		"a port that is open":   {"1.19+k3s", "1.24", serverArg + "insecure-port=8080", "UnknownFlag Flag/kube-apiserver/insecure-port", []string{"changes behaviour"}},
		"a port that is closed": {"1.23+k3s", "1.24", serverArg + "insecure-port=0", "UnknownFlag Flag/kube-apiserver/insecure-port", []string{"That is safe"}},

		"another component's flag": {"1.30", "", serverArg + "max-pods=5", "UnknownFlag Flag/kube-apiserver/max-pods", []string{"It belongs to kubelet."}},
		"a flag that never was":    {"1.30", "", kubeletArg + "max-pod=5", "UnknownFlag Flag/kubelet/max-pod", []string{"The nearest is max-pods."}},
		"a flag that RKE2 takes":   {"1.30", "", kubeletArg + "[log-file=/var/log/k, max_pods=5]", "", nil},
		"a flag for Windows":       {"1.30", "", kubeletArg + "windows-priorityclass=HIGH_PRIORITY_CLASS", "", nil},
		"a flag that K3s passes":   {"1.30+k3s", "", kubeletArg + "log-file=/var/log/k", "UnknownFlag Flag/kubelet/log-file", nil},
		"a plugin that is gone": {"1.24", "1.25", serverArg + "enable-admission-plugins=NodeRestriction,PodSecurityPolicy",
			"UnknownAdmissionPlugin AdmissionPlugin/kube-apiserver/PodSecurityPolicy", []string{`plugin "PodSecurityPolicy" is unknown`, "Pod Security Admission"}},
		"and is disabled": {"1.30", "1.31", serverArg + "disable-admission-plugins=PersistentVolumeLabel",
			"UnknownAdmissionPlugin AdmissionPlugin/kube-apiserver/PersistentVolumeLabel", []string{"That is safe"}},
		"a plugin in both lists": {"1.30", "", serverArg + "[enable-admission-plugins=AlwaysPullImages, disable-admission-plugins=AlwaysPullImages]",
			"SettingRefused AdmissionPlugin/kube-apiserver/AlwaysPullImages", []string{"overlapped"}},
		"a name beyond the tables": {"1.60", "", kubeletArg + "feature-gates=Brandnew=true", "", []string{"Unless the name is newer"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := check(t, server(t, tt.from, tt.config), tt.to)
			expect(t, d.Plan, daytwo.Blocker, slices.DeleteFunc([]string{tt.blocker}, is(""))...)
			testkit.Contains(t, d.String(), tt.says...)
		})
	}
}

func TestAGateThatNeedsAnother(t *testing.T) {
	r := release.Version{Minor: release.NewestMinor, Patch: release.NewestPatch}
	gates := release.Kubelet.At(r).Entries(release.GateName)
	i := slices.IndexFunc(gates, func(e release.Entry) bool {
		return len(e.Needs) > 0 && !e.Locked && !release.Gate(e.Needs[0]).At(r).Locked
	})
	testkit.Between(t, i, 0, len(gates))
	gate, need := gates[i].Name, gates[i].Needs[0]
	d := check(t, server(t, r.String(), "kubelet-arg: feature-gates="+gate+"=true,"+need+"=false"), "")
	testkit.Contains(t, d.String(), "GateDependency  FeatureGate/kubelet/"+gate, "depends on features that are disabled", "In kubelet-arg in config.yaml")
}

func TestAFixNamesOnlyTheFileWithTheEntry(t *testing.T) {
	d := check(t, server(t, "1.27", "kubelet-arg: max-pods=9", "kubelet-arg+: container-runtime=remote", "kubelet-arg+: v=2"), "")
	testkit.Contains(t, d.Findings[0].Fix, "kubelet-arg+ in config.yaml.d/10.yaml.")
	testkit.Lacks(t, d.Findings[0].Fix, "20.yaml", "in config.yaml ")
}

// Whatever a version accepts, a migration leaves a configuration that every later one accepts, and removes no more.
func TestAMigrationRemovesWhatMustGo(t *testing.T) {
	t.Parallel()
	removed := 0
	defer func() { testkit.Between(t, removed, 1, math.MaxInt) }()
	rapid.Check(t, func(t *rapid.T) {
		from := release.Version{Minor: rapid.IntRange(21, 33).Draw(t, "from"), Patch: release.NewestPatch}
		to := release.Version{Minor: min(34, from.Minor+rapid.IntRange(1, 4).Draw(t, "minors")), Patch: release.NewestPatch}
		b, last := release.APIServer.At(from), release.APIServer.At(to)
		var stays []string
		draw := func(kind release.NameKind, format func(release.Entry) string) (written []string) {
			entries := slices.DeleteFunc(b.Entries(kind), func(e release.Entry) bool {
				return concernsCloud(e.Name) || release.ReadsValue(e.Name) || b.TakenByRKE2(e.Name) || strings.HasPrefix(e.Name, "All")
			})
			for _, e := range rapid.SliceOfNDistinct(rapid.SampledFrom(entries), 1, 6, func(e release.Entry) string { return e.Name }).Draw(t, "names") {
				written = append(written, format(e))
				if first, refused := b.FirstRefusal(kind, e.Name, e.Default); !refused || first.Minor > last.Minor {
					stays = append(stays, format(e))
				}
			}
			return written
		}
		entries := append(draw(release.FlagName, func(e release.Entry) string { return e.Name + "=hunter2" }),
			"feature-gates="+strings.Join(draw(release.GateName, func(e release.Entry) string { return fmt.Sprint(e.Name, "=", e.Default) }), ","),
			"enable-admission-plugins="+strings.Join(draw(release.PluginName, func(e release.Entry) string { return e.Name }), ","))
		config := files("kube-apiserver-arg: " + testkit.JSON(t, entries))
		plan := migrate(t, decode(t, from.String(), Server, config...), MigrationOptions{UpgradeTo: to.String()})
		testkit.NoError(t, plan.Err())
		for _, hop := range plan.Hops {
			for _, stage := range hop.Stages {
				config, removed = edited(t, config, stage.Changes), removed+len(stage.Changes)
				testkit.NoError(t, check(t, decode(t, cmp.Or(stage.Version, hop.Version), Server, config...), "").Err())
			}
		}
		testkit.Contains(t, string(config[0].Data), stays...)
	})
}

func TestAMigrationSaysWhatItsRemovalsCost(t *testing.T) {
	before := files("kube-apiserver-arg:\n- enable-admission-plugins=NodeRestriction,PodSecurityPolicy\n- feature-gates=TTLAfterFinished=true\n" +
		"kubelet-arg: [v=2, 'log-file=/var/log/a password=hunter2']\n")
	plan := migrate(t, decode(t, "1.24+k3s", Server, before...), MigrationOptions{UpgradeTo: "1.26"})
	expect(t, plan.Plan, daytwo.Warning, "BehaviourChanges AdmissionPlugin/kube-apiserver/PodSecurityPolicy", "BehaviourChanges Flag/kubelet/log-file")
	testkit.Lacks(t, testkit.JSON(t, plan), "hunter2")
	for _, hop := range plan.Hops {
		before = edited(t, before, hop.Stages[0].Changes)
	}
	testkit.Equal(t, string(before[0].Data), "kube-apiserver-arg:\n- enable-admission-plugins=NodeRestriction\nkubelet-arg: [v=2]\n")
}
