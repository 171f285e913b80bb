package capz

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// PoolsOptions adjusts [PlanPools].
type PoolsOptions struct {
	// Replace names the agent pools. By default a new one has the old name with
	// the first free number at its end.
	Replace []capiimport.Replacement `json:"replace"`
	// Import is what the cluster was adopted with. Its Allow is not used.
	Import ImportOptions      `json:"import,omitzero"`
	Allow  []daytwo.Allowance `json:"allow,omitempty"`
}

// PlanPools writes pools that are like the old ones, and as large as those are
// now, so that all their pods fit. A migration's taint and record are not copied.
func PlanPools(s Snapshot, o PoolsOptions) (capiimport.PoolsPlan, error) {
	c, err := s.parse("snapshot")
	if err != nil {
		return capiimport.PoolsPlan{}, err
	}
	if o.Import, err = o.Import.withDefaults(c); err != nil {
		return capiimport.PoolsPlan{}, err
	}
	old, err := c.poolsNamed(mapped(o.Replace, func(r capiimport.Replacement) string { return r.Old }))
	if err != nil {
		return capiimport.PoolsPlan{}, err
	}
	var plan capiimport.PoolsPlan
	old, plan.Replacements = oneSizeEach(old, o.Replace)
	lost := losses{lines: []string{}}
	var checks finding.Coverage
	pools, err := c.successors(old, plan.Replacements, &lost, &checks)
	if err != nil {
		return capiimport.PoolsPlan{}, err
	}
	lost.addPools(pools)
	plan.NotCarried = lost.lines
	findings := slices.Concat(lost.findings, c.checkAPI(o.Import.API, pools), c.checkAddresses(pools, &checks))
	if c.stopped() { // its pools then show a count of 0
		findings = append(findings, c.stoppedBlocker())
	}
	if c.NetworkProfile.LoadBalancerSku == "basic" {
		findings = append(findings, finding.Blocker(CodeBasicLoadBalancer, c.object(),
			"A cluster on the Basic load balancer cannot have a second pool.", "Move it to the Standard load balancer first."))
	}
	w := writer{c, o.Import}
	var manifests []manifest
	var steps []daytwo.Step
	for i, p := range pools {
		findings = append(findings, p.checkSuccessor()...)
		pair := w.asoPool(p, "")
		if o.Import.API == Legacy {
			var noted []daytwo.Finding
			pair, noted = w.legacyPool(w.legacyCluster(), p)
			findings = append(findings, noted...)
		}
		manifests, steps = append(manifests, pair...), append(steps, daytwo.Step{
			Action: capiimport.ActionCreate, Object: p.object(), Disruption: daytwo.NoDisruption,
			Description: fmt.Sprintf("%d %s nodes of %s, in place of %s", p.Count, p.Mode, p.VMSize, plan.Replacements[i].Old),
		})
	}
	checks.Check("the old pools' settings", "what the API can describe", "the cluster's load balancer and power state")
	if plan.Plan = checks.Plan(findings, steps, o.Allow); plan.Err() == nil {
		plan.Manifests, err = toYAML(manifests)
	}
	return plan, err
}

// successors builds the new pools, and fills in the replacements' defaults.
func (c *cluster) successors(pools []pool, replacements []capiimport.Replacement, lost *losses, checks *finding.Coverage) ([]pool, error) {
	if len(pools) == 0 {
		return nil, input.Errorf("name at least one pool to replace")
	}
	taken := mapped(c.pools, func(p pool) string { return p.name })
	for i, old := range pools {
		r := &replacements[i]
		r.New, r.MachineType = cmp.Or(r.New, freeName(old, taken)), cmp.Or(r.MachineType, old.VMSize)
		if !isPoolName(r.New, old.OSType) {
			return nil, input.Errorf("new pool %q: %s", r.New, poolNameRule)
		}
		if slices.Contains(taken, r.New) {
			return nil, input.Errorf("new pool %q: the name is taken", r.New)
		}
		taken = append(taken, r.New)
		body, err := old.unfrozen()
		if err != nil {
			return nil, err
		}
		// A new pool takes today's node image, and runs even if the old one is stopped.
		for _, key := range []string{"powerState", "creationData"} {
			delete(body, key)
		}
		about := pool{name: r.New}.object()
		set(body, "vmSize", old.VMSize) // a VirtualMachines pool has it elsewhere
		if !strings.EqualFold(r.MachineType, old.VMSize) {
			lost.resize(about, body, r.MachineType)
			checks.Skip("that "+r.MachineType+" is offered in the pool's zones, with its disk and security features", "Azure's list of VM sizes is not read")
		}
		pools[i] = pool{name: r.New, body: body}
		if err := convert("pool "+old.name, body, &pools[i]); err != nil {
			return nil, err
		}
		// AKS refuses a new pool below its minimum, where a stopped one is.
		pools[i].Count = max(pools[i].Count, pools[i].MinCount)
		body["count"] = float64(pools[i].Count)
	}
	return pools, nil
}

// checkSuccessor reports what an old pool has that a new one cannot.
func (p pool) checkSuccessor() (findings []daytwo.Finding) {
	for _, refusal := range systemPoolRefusals(p.body) {
		findings = append(findings, finding.Risk(capiimport.CodePredictedRejected, p.object(),
			"AKS rejects a new System pool "+refusal+".", "Accept this risk to get the manifests, and change that setting before you apply them."))
	}
	if !isEmpty(p.body["localDNSProfile"]) && text(p.body, "localDNSProfile.mode") != "Disabled" {
		findings = append(findings, finding.Warning(CodeNotCarried, p.object(),
			"The new pool will lack the old pool's localDNSProfile, for which ASO v2.18.0 has no field.", "Set LocalDNS on the new pool with az aks nodepool update, before you migrate."))
	}
	return findings
}

const poolNameRule = "A pool's name is a lower-case letter and up to 11 more letters or digits, or 5 for Windows."

func longestPoolName(osType string) int {
	if osType == "Windows" {
		return 6
	}
	return 12
}

func isPoolName(name, osType string) bool {
	return poolName.MatchString(name) && len(name) <= longestPoolName(osType)
}

func freeName(old pool, taken []string) string {
	stem := strings.TrimRight(old.name, "0123456789")
	for n := 2; ; n++ {
		suffix := strconv.Itoa(n)
		if name := stem[:min(len(stem), longestPoolName(old.OSType)-len(suffix))] + suffix; !slices.Contains(taken, name) {
			return name
		}
	}
}
