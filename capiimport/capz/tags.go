package capz

import (
	"fmt"
	"maps"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
)

const (
	ownedTagPrefix = "sigs.k8s.io_cluster-api-provider-azure_cluster_"
	roleTag        = "sigs.k8s.io_cluster-api-provider-azure_role"

	maxTags = 50
	// AKS copies a cluster's tags to its private DNS zone, which takes fewer.
	maxZoneTags = 15
)

// ownershipTags are what the legacy API adds to a cluster (api/v1beta1/tags.go, Build).
func ownershipTags(clusterName, azureName string) map[string]string {
	return map[string]string{ownedTagPrefix + clusterName: "owned", roleTag: "common", "Name": azureName}
}

// checklist never asks for an overwrite: the manifests list every live tag, and
// a listed tag wins over CAPZ's own.
func (c *cluster) checklist(api API, clusterName string) []capiimport.Tag {
	var list []capiimport.Tag
	wanted := ownershipTags(clusterName, c.id.name)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		tag := capiimport.Tag{
			Resource: c.snapshot.Cluster.ID, Kind: "ManagedCluster", Name: c.id.name, Key: key, Value: wanted[key],
			Need: capiimport.TagWrittenAnyway, Reason: "the legacy API would set it on its first reconcile",
		}
		if api == ASO {
			if key == "Name" {
				continue
			}
			tag.Need, tag.Reason = capiimport.TagOptional, "the adoption guide lists it, but the ASO API ignores it"
		}
		if liveKey, found := findKey(c.Tags, key); found {
			if c.Tags[liveKey] != tag.Value {
				tag.Reason = "the manifests keep the present value"
			}
			tag.Key, tag.Value, tag.Present = liveKey, c.Tags[liveKey], new(c.Tags[liveKey])
		}
		list = append(list, tag)
	}
	return list
}

func missingTags(checklist []capiimport.Tag, optional bool) []capiimport.Tag {
	return slices.DeleteFunc(slices.Clone(checklist), func(t capiimport.Tag) bool {
		return t.Satisfied() || t.Need == capiimport.TagOptional && !optional
	})
}

func (c *cluster) checkTagLimits(added int) []daytwo.Finding {
	total := len(c.Tags) + added
	private, _ := at(c.body, "apiServerAccessProfile.enablePrivateCluster").(bool)
	switch {
	case added > 0 && total > maxTags:
		return []daytwo.Finding{finding.Blocker(CodeTagLimit, c.object(),
			fmt.Sprintf("With CAPZ's tags the cluster would have %d, and Azure allows %d.", total, maxTags),
			fmt.Sprintf("Remove %d of its tags.\nOr use --api aso, which needs no tags.", total-maxTags))}
	case added > 0 && private && total > maxZoneTags:
		return []daytwo.Finding{finding.Warning(CodeTagLimit, c.object(),
			fmt.Sprintf("The cluster would have %d tags. AKS copies them to a private DNS zone, which takes %d.",
				total, maxZoneTags),
			"Remove some of its tags.\nOr use --api aso, which needs no tags.")}
	}
	return nil
}
