package capa

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

var toolName = regexp.MustCompile(`(?i)terraform|terragrunt|opentofu|pulumi|crossplane`)

// toolIn returns the infrastructure tool that a tag names, as in ManagedBy=terraform.
func toolIn(key, value string) string {
	if strings.EqualFold(value, "false") || key == "Name" || strings.Contains(key, "cluster/") || strings.HasPrefix(key, autoscalerPrefix) ||
		strings.HasPrefix(key, previousPrefix) {
		return ""
	}
	return toolName.FindString(key + "=" + value)
}

// checkOwner reports the tool that made a resource, and still holds it after an adoption.
func (r resource) checkOwner() []daytwo.Finding {
	const consequence = " That tool can still change or delete it, which the deletion guard does not prevent. The tool and CAPA would undo each other's changes."
	stack := r.tags["aws:cloudformation:stack-name"]
	if cluster := r.tags["alpha.eksctl.io/cluster-name"]; cluster != "" && r.kind == "EKSCluster" {
		stack = cmp.Or(stack, "eksctl-"+cluster+"-cluster")
	} else if group := r.tags["alpha.eksctl.io/nodegroup-name"]; group != "" {
		stack = cmp.Or(stack, "eksctl-"+cluster+"-nodegroup-"+group)
	}
	if stack != "" {
		return []daytwo.Finding{finding.Warning(CodeOtherOwner, r.object, "The CloudFormation stack "+stack+" owns this resource, according to its tags."+consequence,
			"Set DeletionPolicy: Retain on every resource of the stack and update it; only then delete the stack. "+
				"Do not run eksctl delete, which deletes the resources themselves.")}
	}
	for _, key := range sortedKeys(r.tags) {
		if tool := toolIn(key, r.tags[key]); tool != "" {
			return []daytwo.Finding{finding.Warning(CodeOtherOwner, r.object, fmt.Sprintf("The tag %s says that %s manages this resource.%s", key, tool, consequence),
				"Make that tool forget the cluster, its addons and the adopted node groups without deleting them. "+
					"In Terraform, use a removed block with destroy = false, or terraform state rm. Then remove the tag.")}
		}
	}
	return nil
}

// looseNodes lists, by what runs them, the instances that are in no group and are not CAPA's.
func (im importer) looseNodes() map[string][]string {
	grouped, loose := map[string]bool{}, map[string][]string{}
	for _, group := range im.AutoScalingGroups {
		for _, member := range group.Members {
			grouped[member.ID] = true
		}
	}
	for _, i := range im.Instances {
		switch pool := cmp.Or(i.Tags["karpenter.sh/nodepool"], i.Tags["karpenter.sh/provisioner-name"]); {
		case grouped[i.ID], i.Tags["aws:autoscaling:groupName"] != "", i.Tags[capaKey(im.options.Name)] != "", i.Tags[capaKey(im.Cluster.Name)] != "":
		case i.Tags["eks:kubernetes-node-pool-name"] != "": // Auto Mode's, which has a finding of its own
		case pool != "":
			loose["Karpenter's node pool "+pool] = append(loose["Karpenter's node pool "+pool], i.ID)
		default:
			loose["no group"] = append(loose["no group"], i.ID)
		}
	}
	return loose
}

func (im importer) checkLooseNodes() (findings []daytwo.Finding) {
	for owner, ids := range im.looseNodes() {
		findings = append(findings, finding.Info(CodeNodesOutside, im.Cluster.object(),
			fmt.Sprintf("%d instances, such as %s, belong to %s. They stay outside Cluster API, and deleting the Cluster would not remove them.",
				len(ids), ids[0], owner), "Keep managing them as before."))
	}
	return findings
}
