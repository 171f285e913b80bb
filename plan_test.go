package daytwo_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAllowanceAcceptsOnlyTheRiskItNames(t *testing.T) {
	risk := daytwo.Finding{Code: "QuorumLoss", Severity: daytwo.Blocker, Object: "Cluster/fleet/prod", Risk: true}
	for text, accepted := range map[string]bool{
		"QuorumLoss":                    true,
		"quorumloss":                    true,
		"QuorumLoss=Cluster/fleet/prod": true,
		"QuorumLoss=fleet/prod":         true,
		"QuorumLoss=prod":               false, // could be in any namespace
		"QuorumLoss=fleet/test":         false,
		"Paused":                        false,
	} {
		t.Run(text, func(t *testing.T) {
			allowance, err := daytwo.ParseAllowance(text)
			testkit.NoError(t, err)
			plan := finding.Plan([]daytwo.Finding{risk}, nil, []daytwo.Allowance{allowance})
			testkit.Equal(t, plan.Err() == nil, accepted)
			testkit.Equal(t, plan.Findings[0].Accepted, accepted)
		})
	}
}

func TestWhatCannotWorkCannotBeAccepted(t *testing.T) {
	f := daytwo.Finding{Code: "Paused", Severity: daytwo.Blocker, Object: "Cluster/prod"}
	err := finding.Plan([]daytwo.Finding{f}, nil, []daytwo.Allowance{{Code: "Paused"}}).Err()
	testkit.ErrorIs(t, err, daytwo.ErrBlocked)
	blocked, _ := errors.AsType[*daytwo.BlockedError](err)
	testkit.Equal(t, blocked.Findings, []daytwo.Finding{f})
}

func TestAllowanceNeverWidensByAccident(t *testing.T) {
	for _, text := range []string{"", "QuorumLoss=", "QuorumLoss= ", "=prod"} {
		_, err := daytwo.ParseAllowance(text)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
	}
}

func TestAPlanIgnoresOrderAndKeepsItsInput(t *testing.T) {
	f := rapid.Custom(func(t *rapid.T) daytwo.Finding {
		code := rapid.SampledFrom([]daytwo.Code{"A", "B", "C"}).Draw(t, "code")
		return daytwo.Finding{
			Code: code, Risk: code == "A",
			Severity: rapid.SampledFrom([]daytwo.Severity{daytwo.Info, daytwo.Blocker}).Draw(t, "severity"),
			Object:   rapid.SampledFrom([]string{"Node/a", "Node/b"}).Draw(t, "object"),
		}
	})
	allow := []daytwo.Allowance{{Code: "A", Object: "a"}}
	rapid.Check(t, func(t *rapid.T) {
		findings := rapid.SliceOf(f).Draw(t, "findings")
		before := slices.Clone(findings)
		plan := finding.Plan(findings, nil, allow)
		testkit.Equal(t, findings, before)
		testkit.Equal(t, finding.Plan(rapid.Permutation(findings).Draw(t, "shuffled"), nil, allow), plan)
		testkit.Equal(t, testkit.ViaJSON(t, plan), plan)
	})
}

func TestReadFileRefusesAnOversizedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	testkit.NoError(t, os.WriteFile(path, nil, 0o600))
	testkit.NoError(t, os.Truncate(path, daytwo.MaxFileSize+1))
	_, err := daytwo.ReadFile(path)
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
}

func TestAPlanSaysWhatItCheckedAndWhatNot(t *testing.T) {
	var coverage finding.Coverage
	coverage.Check("taints", "etcd quorum", "labels", "taints")
	coverage.Skip("etcd quorum", "list Machines: 500")
	testkit.Equal(t, coverage.Plan(nil, nil, nil).String(),
		"No findings and nothing to do.\n\nChecked: labels; taints.\nNot checked: etcd quorum: list Machines: 500")
}
