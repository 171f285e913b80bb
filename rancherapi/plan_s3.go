package rancherapi

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/terminal"
)

// Rancher copies the S3 credential into the config of each etcd server, but does not
// watch it. Sources: ToArgs in pkg/capr/planner/s3args.go, and Register in
// pkg/controllers/capr/planner/controller.go, of Rancher 2.15.

const checkedS3Users = "clusters whose etcd uses a changed credential"

// reaches reports whether a change to a credential, of whatever driver, reaches the
// servers. The cluster's own setting wins over a default.
func (s S3) reaches(c Change) bool {
	return map[string]bool{
		"accessKey": true, "secretKey": true, "defaultBucket": s.Bucket == "", "defaultRegion": s.Region == "",
		"defaultFolder": s.Folder == "", "defaultEndpoint": s.Endpoint == "", "defaultEndpointCA": s.EndpointCA == "",
		"defaultSkipSSLVerify": !s.SkipSSLVerify && c.From+c.To != `"false"`,
	}[c.Path]
}

// planDelivery gives the changes of a credential their impact, and returns the credential's
// new Undelivered. It also reports an earlier change that has yet to arrive.
func (p *planner) planDelivery(live CloudCredential, made []change) map[string]string {
	undelivered := with(live.Undelivered, nil) // a standard user does not see every cluster in it
	if live.ID != "" && slices.ContainsFunc(made, func(c change) bool { return S3{}.reaches(c.Change) }) {
		p.cover(checkedS3Users, !p.live.Restricted, "this user sees only some clusters; an administrator's plan names them all")
	}
	for _, c := range p.s3Users[live.ID] {
		changes := false
		for i := range made {
			if c.rke().Etcd.S3.reaches(made[i].Change) {
				made[i].Impact, changes = RestartsNodes, true
			}
		}
		updated := cmp.Or(c.Status.Conditions.Get("Updated"), c.Status.Conditions.Get("Provisioned"))
		switch since := live.Undelivered[c.Key().String()]; {
		case changes:
			undelivered[c.Key().String()], p.rekeyed[c.object()] = updated.LastUpdateTime, true
			p.warnOfRestart(c, "The cluster's etcd uses the S3 credential "+live.Name+", which changes.")
		case since != "" && since == updated.LastUpdateTime:
			p.awaited[c.object()] = true
			p.warnOfRestart(c, "The cluster's etcd uses the S3 credential "+live.Name+", whose last change has not reached it yet.")
		case since != "" && updated.Status != "True":
			p.awaited[c.object()] = true // the restarts may be under way
		}
	}
	return undelivered
}

// warnOfUncompared finds the users of a credential by way of the clusters that name it.
func (p *planner) warnOfUncompared(declared CloudCredential, clusters []Cluster) {
	var ids []string
	for _, c := range clusters {
		if c.rke().Etcd.S3.CloudCredentialName == declared.Name {
			ids = append(ids, p.clusters[c.object()].rke().Etcd.S3.CloudCredentialName)
		}
	}
	cause := "The cluster's etcd uses the S3 credential " + declared.Name + ", which may have changed: the --live files cannot tell."
	if declared.Driver == "s3" && len(ids) == 0 {
		p.warn(CodeDeferredRestart, declared.object(),
			"Any change to this credential restarts the etcd servers of each cluster that uses it for S3, at a time of Rancher's choosing.",
			"To see which clusters, set RANCHER_URL and leave out --live.")
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		for _, c := range p.s3Users[id] {
			p.warnOfRestart(c, cause)
		}
	}
}

func (p *planner) warnOfRestart(c Cluster, cause string) {
	p.warn(CodeDeferredRestart, c.object(), fmt.Sprintf("%s Rancher delivers a change when it next reconciles the cluster, which can be hours away, "+
		"and then restarts every etcd server, %s. Until then they use the old key and settings.", cause, serverDrain(c)),
		"Do not revoke the old key yet. Once the credential is changed, a snapshot makes Rancher do the restarts now: "+
			"rancherapi snapshot --cluster "+terminal.Command(c.Key().String())+" --id ANY-UNUSED-NAME --apply --wait")
}

func serverDrain(c Cluster) string {
	if c.rke().UpgradeStrategy.ControlPlaneDrainOptions.Enabled {
		return "draining each"
	}
	return undrained
}

// planDeferredRestart adds a step for each cluster, so that a stored plan binds which they are.
func (p *planner) planDeferredRestart(live Cluster) {
	if !p.rekeyed[live.object()] {
		return
	}
	disturbs := daytwo.Restart
	if live.rke().UpgradeStrategy.ControlPlaneDrainOptions.Enabled && p.live.machineCount(live) != 1 {
		disturbs = daytwo.Eviction
	}
	p.step(Target{Action: ActionRestartEtcd, Object: daytwo.ObjectName("RKEControlPlane", live.Key().Namespace, live.Name), UID: string(live.UID)},
		disturbs, "every etcd server, when Rancher next reconciles, for the changed S3 credential")
}
