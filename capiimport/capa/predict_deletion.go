package capa

import (
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// deletion says what deleting the Cluster destroys. CAPA's reconcileDelete
// checks no ownership of the cluster, and its finalizer is set before any check.
func (s Snapshot) deletion(m manifests, capa release) daytwo.Finding {
	var doomed omissions
	for _, pool := range m.pools {
		doomed = append(doomed, "NodeGroup/"+pool.spec.EKSNodegroupName)
	}
	for _, group := range m.machines {
		doomed = append(doomed, "the instances of "+group.object)
	}
	doomed = append(doomed, m.fargate...)
	doomed = append(doomed, "EKSCluster/"+m.spec.EKSClusterName)
	role, _ := s.role(m.spec.RoleName)
	doomed.when(capa.EnableIAM && role.Tags[cloudKey(m.name)] == owned, "Role/%s", role.Name)
	doomed.when(m.spec.AssociateOIDCProvider, "the IAM OIDC provider")
	doomed = append(doomed, names(s.Network.bastionsOf(m.name), func(i Instance) string { return "Instance/" + i.ID })...)
	collects := capa.has(collectsGarbage) && !m.keepsGarbage
	for _, group := range s.Network.SecurityGroups {
		garbage := group.Tags[cloudKey(m.spec.EKSClusterName)] == owned && group.Tags["aws:eks:cluster-name"] == ""
		doomed.when(group.Tags[capaKey(m.name)] == owned || collects && garbage, "%s", group.resource().object)
	}
	doomed.when(collects, "the load balancers of its Services")
	doomed.when(s.Network.VPC.Tags[capaKey(m.name)] == owned, "%s with all its subnets", s.Network.VPC.resource().object)

	var obstacles omissions
	obstacles.when(s.Cluster.DeletionProtection, "it has deletion protection")
	obstacles.when(len(s.NodeGroups) > len(m.pools) || len(s.FargateProfiles) > len(m.fargate),
		"it has other node groups or Fargate profiles")
	message := "Deleting the Cluster or its control plane, even after a failed import, destroys " + strings.Join(doomed, ", ") + "."
	if len(obstacles) > 0 {
		message += " EKS refuses to delete the cluster itself while " + strings.Join(obstacles, " or ") + "."
	}
	return finding.Warning(CodeDeletionDestroys, s.Cluster.object(), message,
		"Keep the deletion guard, which capiimport adopt installs. To undo an adoption, use capiimport release; never delete the Cluster API objects yourself.")
}
