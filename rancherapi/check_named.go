package rancherapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
)

// named returns what is known of the objects of a kind, and why they could not be read.
func (s Snapshot) named(kind string) (objects []NamedObject, check, readError string) {
	switch kind {
	case kindSecret:
		return s.Secrets, "named Secrets", s.Unread.Secrets
	case kindConfigMap:
		return s.ConfigMaps, "named ConfigMaps", s.Unread.ConfigMaps
	}
	return s.PodSecurityTemplates, "the pod security template", s.Unread.PodSecurityTemplates
}

const planStops = " Rancher will stop at that error, and configure no node until it is fixed."

// checkNamedObjects finds what Rancher looks for only once it has stored the cluster.
func (p *planner) checkNamedObjects(live, c Cluster) {
	old := live.references()
	for _, ref := range c.references() {
		same := func(o NamedObject) bool {
			return o.Name == ref.Name && o.Namespace == ref.Namespace && o.Kind == ref.Kind
		}
		all, check, readError := p.live.named(ref.Kind)
		stored, exists := find(all, same)
		beside, inFile := find(p.plan.Declaration.Others, same)
		known := all != nil
		p.cover(check, known, readError, "none were given; plan against Rancher, or add them to the --live files")
		// What is already so must not stand in the way of other changes.
		report, isNew := p.risk, !slices.ContainsFunc(old, func(r reference) bool { return same(r.NamedObject) && r.user == ref.user })
		if !isNew {
			report = p.warn
		}
		subject := ref.object() + ", for " + ref.user + ","
		switch {
		case exists:
			ref.judge(stored, c, subject, report)
		case !known && readError != "" && isNew:
			p.blind(c.object(), check, readError)
		case inFile:
			if ref.judge(beside, c, subject, report); known {
				p.warn(CodeObjectMissing, c.object(), subject+" is in your file but not in Rancher, and daytwo does not apply objects of that kind.",
					"Apply it first, with kubectl or helm.")
			}
		case known:
			report(CodeObjectMissing, c.object(), subject+" does not exist."+planStops, "Create it first, or correct the name.")
		}
	}
}

func (r reference) judge(o NamedObject, c Cluster, subject string, report func(code daytwo.Code, object, message, fix string)) {
	listed := map[string]string{filesAnnotation: o.Authorized.Files, providerAnnotation: o.Authorized.ProviderConfig}[r.annotation]
	// Rancher does not trim the names.
	if r.annotation != "" && !slices.Contains(strings.Split(listed, ","), c.Name) {
		report(CodeObjectUnusable, c.object(), subject+" is not authorized for this cluster."+planStops,
			fmt.Sprintf("Add %s to its annotation %s, which is a list with commas and no spaces.", c.Name, r.annotation))
	}
	if has := cmp.Or(o.Type, corev1.SecretTypeOpaque); len(r.types) > 0 && !slices.Contains(r.types, has) {
		report(CodeObjectUnusable, c.object(), fmt.Sprintf("%s has the type %s.%s", subject, has, planStops),
			fmt.Sprintf("Create it again with the type %s.", r.types[0]))
	}
}
