package cloudprovider

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestTableAgreesWithObservedBinaries(t *testing.T) {
	file := testkit.File(t, testkit.Data(t, "cloudprovider/observed-gates.tsv"))
	rows := strings.Split(strings.TrimSpace(string(file.Data)), "\n")[1:]
	for _, row := range rows {
		field := strings.Split(row, "\t") // version, component, gate, value, verdict, default
		r, err := release.Parse(field[0], release.RKE2)
		testkit.NoError(t, err)
		gate, verdict := release.Component(field[1]).At(r).Lookup(release.GateName, field[2]), "accepted"
		if !gate.Known {
			verdict = "unrecognised"
		} else if gate.Locked && strconv.FormatBool(gate.Default) != field[3] {
			verdict = "locked"
		}
		if wantDefault, err := strconv.ParseBool(field[5]); verdict != field[4] || err == nil && wantDefault != gate.Default {
			t.Errorf("%s: the table says %s, default %t", row, verdict, gate.Default)
		}
	}
	t.Logf("compared %d rows", len(rows))
}

func TestGatesChangeAtTheirBoundaries(t *testing.T) {
	for _, tt := range [][3]string{
		{"1.22", "CSIMigrationAWS", "off"}, {"1.23.0", "CSIMigrationAWS", "on"}, {"1.24", "CSIMigrationAWS", "on"},
		{"1.25.0", "CSIMigrationAWS", "locked"}, {"1.26", "CSIMigrationAWS", "locked"}, {"1.27.0", "CSIMigrationAWS", "absent"},
		{"1.20", "CSIMigrationOpenStack", "off"}, {"1.21", "CSIMigrationOpenStack", "on"},
		{"1.24", "CSIMigrationAzureDisk", "on"}, {"1.27", "CSIMigrationGCE", "locked"},
		{"1.18", "CSIMigrationvSphere", "absent"}, {"1.26.3", "CSIMigrationvSphere", "locked"},
		{"1.26.4", "CSIMigrationvSphere", "on"}, {"1.26", "CSIMigrationvSphere", "on"}, {"1.27", "CSIMigrationvSphere", "locked"},
		{"1.26.0", "InTreePluginvSphereUnregister", "off"}, {"1.28", "KubeletCredentialProviders", "absent"},
		{"1.29", "DisableCloudProviders", "on"}, {"1.33", "DisableCloudProviders", "absent"},
	} {
		list, err := Gates(tt[0], "")
		testkit.NoError(t, err)
		state := "absent"
		for _, g := range list.Gates {
			if g.Name == tt[1] {
				state = map[[2]bool]string{{false, false}: "off", {true, false}: "on", {true, true}: "locked"}[[2]bool{g.Default, g.Locked}]
			}
		}
		if state != tt[2] {
			t.Errorf("%s on %s is %s, want %s", tt[1], tt[0], state, tt[2])
		}
	}
}

func TestVersionsAsUsersWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"v1.23.4+rke2r1": "v1.23.4+rke2", "v1.28.11+k3s2": "v1.28.11+k3s", "1.30": "v1.30+rke2", " V1.30.x ": "v1.30+rke2",
		"1.30+K3s": "v1.30+k3s", "v1.31.2-k3s1": "v1.31.2+k3s", "v1.29.0-rc1+rke2r1": "v1.29.0+rke2", "v1.28.3-eks-4f4795d": "v1.28.3+rke2",
	} {
		r, err := release.Parse(text, release.RKE2)
		testkit.NoError(t, err)
		testkit.Equal(t, r.Full(), want)
	}
	for _, text := range []string{"", "latest", "1", "1.3", "1.16", "2.30", "1.30abc", "1.30.1.1", "1.300"} {
		if _, err := release.Parse(text, release.RKE2); !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzVersion(f *testing.F) {
	f.Add("v1.23.4+rke2r1")
	f.Add("1.30-k3s")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := release.Parse(text, release.RKE2); err == nil {
			if again, _ := release.Parse(r.Full(), release.K3s); again != r {
				t.Fatalf("%q is %v, and then %v", text, r, again)
			}
		}
	})
}
