package capa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/finding"
)

// PredictOptions adjusts [Predict].
type PredictOptions struct {
	Controller Controller `json:"controller,omitzero"`
	// IssuerThumbprint is the SHA-1 thumbprint of the root CA that the cluster's
	// OIDC issuer has today. It matters only with associateOIDCProvider.
	IssuerThumbprint string             `json:"issuerThumbprint,omitempty"`
	Allow            []daytwo.Allowance `json:"allow,omitempty"`
}

// Predict says, in order, what CAPA's first pass would do with the manifests
// once they are unpaused. They must hold an AWSManagedControlPlane. A missing Cluster,
// a pool that cannot be predicted and an unread input that they depend on are risks.
func Predict(s Snapshot, manifests []daytwo.File, o PredictOptions) (capiimport.Prediction, error) {
	if err := s.validate(); err != nil {
		return capiimport.Prediction{}, err
	}
	capa, err := o.Controller.release()
	if err != nil {
		return capiimport.Prediction{}, err
	}
	m, err := readManifests(manifests, s.Cluster.Name)
	if err != nil {
		return capiimport.Prediction{}, err
	}
	p := &pass{Snapshot: s, manifests: m, capa: capa, thumbprint: strings.ToLower(o.IssuerThumbprint)}
	p.findings = slices.Concat(m.doubts, capa.findings(), s.Cluster.checkKind(), []daytwo.Finding{s.deletion(m, capa)})
	p.checks.Check("CAPA's schema and webhooks", "the cluster's settings and tags")
	for _, doubt := range m.doubts {
		p.checks.Skip(doubt.Object, "the files lack an object that goes with it")
	}
	if p.admitted() {
		p.controlPlane()
		p.workers()
	} else {
		p.checks.Skip("the cluster's settings and tags", "the manifests would be refused")
	}
	prediction := judge.New(p.changes, judge.Strict(p.findings, CodeInputUnknown), p.checks, o.Allow)
	prediction.ID, prediction.UID, prediction.Settings = s.Cluster.ARN, s.Cluster.uid(), s.settings()
	return prediction, nil
}

// pass follows one pass of CAPA's reconcilers.
type pass struct {
	Snapshot
	manifests
	capa       release
	thumbprint string

	changes  []capiimport.Change
	findings []daytwo.Finding
	checks   finding.Coverage
	// fix goes with the changes of the current step.
	fix string

	listed []Subnet
	// managedVPC means that the VPC is CAPA's own, and podSubnets that it manages ENIConfigs.
	managedVPC, podSubnets bool
	// ready lets the pools go ahead, even if the control plane's pass then fails.
	ready bool
}

// step is a part of a pass. It returns false if the pass ends with it.
type step struct {
	do  func() bool
	fix string
}

const (
	fixAddons           = "List every installed addon in spec.addons, with its present version, configuration and role."
	fixIdentityProvider = "Remove oidcIdentityProviderConfig from the manifest. CAPA then leaves the cluster's provider alone."
	fixTags             = "Set the tags that CAPA needs first, with capiimport eks --apply."
)

// controlPlane has the order of AWSManagedControlPlaneReconciler.reconcileNormal.
func (p *pass) controlPlane() {
	p.run(
		step{p.network, "In spec.network, name the cluster's VPC, and its subnets with id and cidrBlock. Add no further address ranges."},
		step{p.securityGroups, "In network.securityGroupOverrides, give one of the cluster's groups as " + extraGroupRole + "."},
		step{p.bastion, "Remove spec.bastion, and take CAPA's tags off any bastion instance."},
		step{p.clusterRole, "Set roleName to the cluster's IAM role, and remove any tag kubernetes.io/cluster/" + p.name + "=owned from that role."},
		step{p.findCluster, "Set eksClusterName, region and version to the cluster's own values. " + fixTags},
		step{p.version, "Set version to " + p.Cluster.Version + "."},
		step{p.endpoint, "Set upgradePolicy and endpointAccess (public, private and publicCIDRs) to the cluster's own values, and list subnets in two zones."},
		step{p.authenticationMode, "Set accessConfig.authenticationMode to the cluster's own mode, or remove accessConfig."},
		step{p.accessEntries, "Remove accessEntries from the manifest. CAPA then leaves the cluster's entries alone."},
		step{p.logging, "In spec.logging, turn on the log types that are on now, and no others. Or remove spec.logging."},
		step{p.encryption, "Set encryptionConfig to the cluster's own key and resources, or remove it if the cluster has none."},
		step{p.clusterTags, ""},
		step{p.oidcProvider, "Set associateOIDCProvider to false, which leaves the provider working."},
		step{p.addons, fixAddons},
		step{p.identityProvider, fixIdentityProvider},
		step{p.cni, "Set vpcCni.disable only if the cluster has no aws-node, and leave vpcCni.env out."},
		step{p.kubeProxy, "Remove kubeProxy.disable from the manifest."},
		step{p.mappings, "Add the same mapping to aws-auth first, or take it out of the manifests."},
	)
}

func (p *pass) workers() {
	if !p.ready {
		return
	}
	for _, pool := range p.pools {
		p.pool(pool)
	}
	p.fix = "Apply this object after the adoption has finished."
	for _, m := range p.machines {
		_, grouped := p.autoScalingGroup(m.name)
		if !grouped && !slices.ContainsFunc(p.Instances, func(i Instance) bool {
			return i.Tags[capaKey(p.name)] == owned && strings.HasPrefix(i.Tags["Name"], m.name+"-")
		}) {
			p.create("", m.object, "CAPA launches new instances for it.")
			continue
		}
		p.checks.Skip(m.object, "running machines are not compared with their manifests")
		p.findings = append(p.findings, finding.Risk(CodeInputUnknown, m.object,
			"This object's machines are running and are not compared with the manifest. If the manifest was edited, they may all be replaced.",
			"Review the changes yourself, then accept this risk for that object."))
	}
	p.fix = "Leave Fargate profiles out of the manifests."
	for _, object := range p.fargate {
		p.unsure(object, "CAPA creates or retags the profile, and rewrites its role whoever owns it.")
	}
}

// admitted reports whether the management cluster would store the manifests.
func (p *pass) admitted() bool {
	p.fix = "Correct that field."
	refuse := func(object string, reasons []string) {
		for _, reason := range reasons {
			p.add(capiimport.EffectRejected, "", object, "The management cluster refuses this object: %s.", reason)
		}
	}
	refuse(p.object, p.spec.refusals(p.capa))
	for _, pool := range p.pools {
		refuse(pool.object, pool.spec.refusals(p.capa))
	}
	return len(p.changes) == 0
}

func (p *pass) run(steps ...step) {
	for _, s := range steps {
		if p.fix = s.fix; !s.do() {
			p.checks.Skip("the rest of CAPA's reconcile", "the prediction ends at the last change listed; fix that, and predict again")
			return
		}
	}
}

// reads reports whether a part that the manifests depend on is known, and blocks if it is not.
func (p *pass) reads(part Part) bool {
	p.findings = append(p.findings, p.consult(&p.checks, part, true)...)
	return p.knows(part)
}

func (p *pass) add(effect capiimport.Effect, call, object, format string, args ...any) {
	p.changes = append(p.changes, capiimport.Change{
		Effect: effect, Call: call, Object: object, Description: fmt.Sprintf(format, args...), Fix: p.fix,
	})
}

func (p *pass) create(call, object, format string, args ...any) {
	p.add(capiimport.EffectCreate, call, object, format, args...)
}

func (p *pass) mutate(call, object, format string, args ...any) {
	p.add(capiimport.EffectMutate, call, object, format, args...)
}

func (p *pass) retag(call, object, format string, args ...any) {
	p.mutate(call, object, format, args...)
	p.changes[len(p.changes)-1].TagsOnly = true
}

func (p *pass) delete(call, object, description string) {
	p.add(capiimport.EffectDelete, call, object, "%s", description)
}

func (p *pass) irreversible(call, object, format string, args ...any) {
	p.add(capiimport.EffectIrreversible, call, object, format, args...)
}

func (p *pass) unsure(object, format string, args ...any) {
	p.add(capiimport.EffectUnknown, "", object, format, args...)
}

// fail returns false, for a step to return.
func (p *pass) fail(object, format string, args ...any) bool {
	p.add(capiimport.EffectError, "", object, format, args...)
	return false
}

// tagCalls returns the calls that set and remove the resource's tags.
func (r resource) tagCalls() (set, remove string) {
	switch {
	case r.kind == "AutoScalingGroup":
		return "CreateOrUpdateTags", "DeleteTags"
	case strings.HasPrefix(r.id, "arn:"):
		return "TagResource", "UntagResource"
	}
	return "CreateTags", "DeleteTags"
}

func (p *pass) ensureTags(r resource, want map[string]string) {
	var writes []string
	for _, key := range sortedKeys(want) {
		if present, ok := r.tags[key]; !ok {
			writes = append(writes, key+"="+want[key])
		} else if present != want[key] {
			writes = append(writes, fmt.Sprintf("%s=%s (overwriting %q)", key, want[key], present))
		}
	}
	if call, _ := r.tagCalls(); writes != nil {
		p.retag(call, r.object, "CAPA sets the tags %s.", strings.Join(writes, ", "))
		p.changes[len(p.changes)-1].Fix = fixTags + " In additionalTags, list only tags that the resource has."
	}
}

func (p *pass) removeTags(r resource, keys []string) {
	if _, call := r.tagCalls(); len(keys) > 0 {
		p.retag(call, r.object, "CAPA removes the tags %s.", strings.Join(keys, ", "))
	}
}
