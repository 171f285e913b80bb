package rancherapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

const (
	credentialPrefix = "cattle-global-data:"
	// newCredential follows a name that stands for an ID which is not known yet.
	newCredential = " (new)"
)

// credentialRefs returns the fields that name a credential, by what each is for.
func (c *Cluster) credentialRefs() map[string]*string {
	refs := map[string]*string{"the cluster": &c.Spec.CloudCredentialSecretName}
	if rke := c.Spec.RKEConfig; rke != nil {
		refs["etcd's S3"] = &rke.Etcd.S3.CloudCredentialName
		for i, pool := range rke.MachinePools {
			refs["pool "+pool.Name] = &rke.MachinePools[i].CloudCredentialSecretName
		}
	}
	return refs
}

// credentialIndex keeps a fleet with a credential for each cluster from being searched for each.
type credentialIndex struct {
	// namesakes holds the live credentials by name and driver.
	namesakes map[[2]string][]CloudCredential
	// inUse holds the IDs to which declared clusters refer now.
	inUse map[string]bool
	// s3Users holds, by ID, the live clusters whose etcd servers have a credential's values.
	s3Users map[string][]Cluster
}

func (p *planner) indexCredentials(d Declaration) {
	p.credentialIndex = credentialIndex{map[[2]string][]CloudCredential{}, map[string]bool{}, map[string][]Cluster{}}
	for _, c := range p.all.Credentials {
		p.namesakes[[2]string{c.Name, c.Driver}] = append(p.namesakes[[2]string{c.Name, c.Driver}], c)
	}
	for _, c := range d.Clusters {
		for _, ref := range new(p.clusters[c.object()]).credentialRefs() {
			p.inUse[*ref] = true
		}
	}
	for _, c := range p.all.Clusters {
		if id := c.rke().Etcd.S3.CloudCredentialName; id != "" && c.DeletionTimestamp == nil && p.about(c).mayHaveMachines(c) {
			p.s3Users[id] = append(p.s3Users[id], c)
		}
	}
}

// candidates returns the live credentials that a declared one can mean. One that a declared cluster uses wins.
func (p *planner) candidates(declared CloudCredential) []CloudCredential {
	inUse := func(c CloudCredential) bool { return p.inUse[c.ID] }
	namesakes := slices.Clone(p.namesakes[[2]string{declared.Name, declared.Driver}])
	if slices.ContainsFunc(namesakes, inUse) {
		namesakes = slices.DeleteFunc(namesakes, func(c CloudCredential) bool { return !inUse(c) })
	}
	return namesakes
}

// compareSecrets reports for each credential whether Rancher holds the declared secrets already.
func (p *planner) compareSecrets(declared []CloudCredential) []bool {
	unchanged := make([]bool, len(declared))
	inParallel(len(declared), func(i int) {
		c := declared[i]
		live := p.candidates(c)
		unchanged[i] = len(c.Secrets) == 0 || len(live) == 1 && rke.DigestFits(live[0].Digest, c.Name, c.Secrets)
	})
	return unchanged
}

func (p *planner) planCredential(declared CloudCredential, sameSecrets bool, clusters []Cluster) {
	object, namesakes := declared.object(), p.candidates(declared)
	var live CloudCredential
	if len(namesakes) == 1 {
		live = namesakes[0]
	}
	desired := declared
	desired.ID, desired.Digest = live.ID, live.Digest
	desired.Description = cmp.Or(declared.Description, live.Description)
	p.credentials[declared.Name] = desired
	p.coverCredentials()
	switch {
	case p.live.Unread.Credentials != "":
		p.block(CodeInputUnknown, object,
			"The cloud credentials could not be listed, so an apply might create this one a second time: "+p.live.Unread.Credentials+".",
			"Try again, or get the right to list cloud credentials.")
		return
	case len(namesakes) > 1:
		var ids []string
		for _, c := range namesakes {
			ids = append(ids, c.ID)
		}
		slices.Sort(ids)
		p.block(CodeAmbiguousCredential, object, "Several cloud credentials in Rancher have this name, so it is unclear which to update: "+strings.Join(ids, ", ")+".",
			"Choose another name. Or remove the CloudCredential from your file, and write one of these IDs in cloudCredentialSecretName.")
		return
	case p.live.FromFiles:
		p.warn(CodeInputUnknown, object, "Cloud credentials are not in the --live files, so the plan assumes that this one exists and is unchanged.",
			"To compare it, set RANCHER_URL and leave out --live.")
		p.warnOfUncompared(declared, clusters)
		return
	case live.Digest != "" && !rke.KnownDigest(live.Digest):
		p.block(CodeUnreadableRecord, object, "The digest of the credential's secrets is in an unknown format, so daytwo cannot tell whether they have changed.",
			"Update daytwo, or remove the annotation daytwo.io/secrets-digest.")
		return
	}
	if p.checkSecrets(declared, live); !sameSecrets {
		desired.Digest = "" // the client makes it, with a salt for its server
	}
	v, made := credentialChanges(live, desired)
	desired.Undelivered = p.planDelivery(live, made)
	if live.ID != "" && len(made) > 0 && live.Digest == "" && !p.inUse[live.ID] {
		p.risk(CodeForeignCredential, object, live.ID+" has this name but was made elsewhere, and would be overwritten.",
			"Choose another name, unless you mean to take that credential over.")
	}
	p.plan.Desired.Credentials = append(p.plan.Desired.Credentials, desired)
	p.write(writeAction(live.ID != ""), object, v, made)
}

func (p *planner) coverCredentials() {
	p.cover(checkedCredentials, p.live.Credentials != nil, p.live.Unread.Credentials, "they cannot be saved to a file; plan against Rancher")
}

func writeAction(exists bool) daytwo.Action {
	if exists {
		return ActionUpdate
	}
	return ActionCreate
}

// checkSecrets lets a credential that exists do without all its secrets, but not
// without some: half of a new key pair would break it.
func (p *planner) checkSecrets(declared, live CloudCredential) {
	var unset []string
	for _, field := range slices.Sorted(maps.Keys(declared.Env)) {
		if declared.Secrets[field] == "" {
			unset = append(unset, declared.Env[field])
		}
	}
	for _, field := range credentialFields(declared.Driver) {
		if live.ID == "" && rke.IsSecretField(field) && declared.Env[field]+declared.Secrets[field] == "" {
			p.block(CodeSecretMissing, declared.object(), "A new credential needs "+field+".",
				"Write "+field+": ${VARIABLE} in the credential, and set that environment variable.")
		}
	}
	message, fix := "The credential takes values from environment variables that are not set: "+strings.Join(unset, ", ")+".",
		"Export them, and run the command again."
	switch {
	case len(unset) == 0:
	case p.live.Credentials == nil:
		p.warn(CodeSecretMissing, declared.object(), message, fix)
	case live.ID != "" && len(declared.Secrets) == 0:
		p.warn(CodeSecretMissing, declared.object(), message+" The stored secrets are kept.", fix)
	default:
		p.block(CodeSecretMissing, declared.object(), message, fix)
	}
}

func credentialChanges(live, desired CloudCredential) (view, []change) {
	visible := func(description string, fields map[string]string) tree.Map {
		set := tree.Map{}
		for field, value := range with(fields, map[string]string{"description": description}) {
			if value != "" {
				set[field] = value
			}
		}
		return set
	}
	v := view{uid: live.ID, before: visible(live.Description, live.Fields),
		after: visible(desired.Description, with(live.Fields, desired.Fields))}
	made := changes(desired.object(), v.before, v.after, noImpact)
	// All that is known of the stored secrets is their digest.
	for field := range with(desired.Env, desired.Secrets) {
		v.before[field], v.after[field] = live.Digest+live.Fields[field], desired.Secrets[field]
	}
	for _, field := range slices.Sorted(maps.Keys(desired.Secrets)) {
		// Rancher shows some values that came from the environment, such as accessKey.
		if shown := live.Fields[field]; desired.Digest == "" || shown != "" && shown != desired.Secrets[field] {
			c := Change{Object: desired.object(), Path: field, To: `"` + Hidden + `"`, Impact: NoImpact}
			if live.ID != "" {
				c.From = c.To
			}
			made = append(made, change{c, tree.Path{field}})
		}
	}
	return v, made
}

// resolveCredentials turns the names of declared credentials into IDs, and
// checks the other references.
func (p *planner) resolveCredentials(c *Cluster, live Cluster) {
	liveRefs := live.credentialRefs()
	for user, ref := range c.credentialRefs() {
		old := *cmp.Or(liveRefs[user], new(""))
		credential, found := p.credentials[*ref]
		switch {
		case found && p.live.FromFiles && old != "":
			*ref = old
		case found:
			*ref = cmp.Or(credential.ID, *ref+newCredential)
		case *ref != "" && *ref != old:
			if p.coverCredentials(); p.live.Credentials != nil {
				credential = p.checkCredentialRef(c.object(), user, *ref)
			} else if p.live.Unread.Credentials != "" {
				p.blind(c.object(), checkedCredentials, p.live.Unread.Credentials)
			}
		}
		for _, pool := range c.Pools() {
			uses := user == "pool "+pool.Name || user == "the cluster" && pool.CloudCredentialSecretName == ""
			kind := pool.MachineConfigRef.Kind
			if uses && pool.usesDriver() && credential.Driver != "" && !strings.EqualFold(credential.Driver+"Config", kind) {
				p.risk(CodeCredentialMissing, c.poolObject(pool.Name),
					fmt.Sprintf("The pool's cloud credential %s is for %s, not for a %s, so Rancher could not create its machines.", credential.Name, credential.Driver, kind),
					"Give the pool a cloudCredentialSecretName of its own.")
			}
		}
	}
}

func (p *planner) checkCredentialRef(object, user, ref string) CloudCredential {
	credential, exists := find(p.live.Credentials, func(c CloudCredential) bool { return c.ID == ref })
	namesake, named := find(p.live.Credentials, func(c CloudCredential) bool { return c.Name == ref })
	switch {
	case exists:
	case strings.HasPrefix(ref, credentialPrefix):
		p.risk(CodeCredentialMissing, object,
			fmt.Sprintf("The credential %s of %s does not exist, or this user may not read it.", ref, user),
			"Declare a credential, or correct the ID.")
	case named && !slices.ContainsFunc(p.live.Secrets, func(s NamedObject) bool { return s.Name == ref }):
		p.risk(CodeCredentialMissing, object,
			fmt.Sprintf("Rancher would take %q, for %s, to be a Secret in the cluster's namespace.", ref, user),
			"Write the ID of the credential with that name: "+namesake.ID+".")
	}
	return credential
}
