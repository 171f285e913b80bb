package capz

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/secret"
)

// PredictOptions adjusts [Predict].
type PredictOptions struct {
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// Predict says what CAPZ v1.26.0 would do to the cluster with the manifests of
// either API, once they are unpaused, after defaults and patches. ASO always
// sends a PUT, so "no change" means one of equal values.
func Predict(s Snapshot, manifests []daytwo.File, o PredictOptions) (capiimport.Prediction, error) {
	c, err := s.parse("snapshot")
	if err != nil {
		return capiimport.Prediction{}, err
	}
	in, err := c.judge(manifests...)
	if err != nil {
		return capiimport.Prediction{}, err
	}
	in.checks.Check(stateCheck)
	prediction := judge.New(in.changes, append(judge.Strict(in.findings, CodeInputUnknown), c.checkState()...), in.checks, o.Allow)
	prediction.ID, prediction.UID, prediction.Settings = s.Cluster.ID, c.uid(), c.settings()
	return prediction, nil
}

func (c *cluster) judge(manifests ...daytwo.File) (*intent, error) {
	in, err := readIntent(c, manifests)
	if err != nil {
		return nil, err
	}
	in.checks.Check("the manifests against the settings of the cluster and its pools")
	for _, r := range in.resources {
		switch r.Kind {
		case "ResourceGroup":
			in.judgeGroup(r)
		case "ManagedCluster":
			err = in.judgeCluster(r)
		case "ManagedClustersAgentPool":
			err = in.judgePool(r)
		default:
			about := daytwo.ObjectName(r.Kind, "", r.azureName())
			if r.written() {
				in.predict(capiimport.EffectUnknown, about, "Annotate it with "+policyAnnotation+": skip.",
					"ASO would create or overwrite this Azure resource. Resources of its kind are not read, so the effect is unknown.")
			}
			if r.deleted() {
				in.doomed = append(in.doomed, about)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	in.findings = append(in.findings, in.deletionWarning())
	return in, nil
}

// isOurs reports whether a ManagedCluster object names the cluster of the
// snapshot. Under the ASO API the subscription is in a Secret, out of our sight.
func (in *intent) isOurs(r resource) bool {
	if id := text(r.Spec, "owner.armId"); id != "" {
		return isOneOf(r.azureName(), in.id.name) && isOneOf(id, in.id.groupID())
	}
	group := text(r.Spec, "owner.name")
	if owner, found := in.owner(r, "ResourceGroup"); found {
		group = owner.azureName()
	}
	return isOneOf(r.azureName(), in.id.name) && isOneOf(group, in.id.group)
}

func (in *intent) owner(r resource, kind string) (resource, bool) {
	for _, candidate := range in.ofKind(kind) {
		if candidate.Metadata.Name == text(r.Spec, "owner.name") {
			return candidate, true
		}
	}
	return resource{}, false
}

func (in *intent) judgeCluster(r resource) error {
	if r.deleted() {
		in.doomed = append(in.doomed, "the AKS cluster, all its pools, and their disks and addresses")
	}
	sent, err := in.sent(r, clusterFields, in.object())
	if err != nil {
		return err
	}
	if !in.isOurs(r) {
		in.predictMissing(r, daytwo.ObjectName("ManagedCluster", "", r.azureName()), "a second cluster",
			fmt.Sprintf("Name the cluster %s and its group %s.", in.id.name, in.id.group))
		return nil
	}
	if tags := len(subtree(sent, "tags")); tags > maxTags {
		in.predict(capiimport.EffectRejected, in.object(), "Remove some tags.",
			"The cluster would have %d tags, and Azure allows %d.", tags, maxTags)
	}
	if strings.Contains(jsonText(sent), secret.Hidden) {
		in.checks.Skip("the proxy's password", "passwords are not kept when the cluster is read")
		in.findings = append(in.findings, finding.Warning(CodeInputUnknown, in.object(),
			"A password in the proxy's or an addon's settings is not read, so it cannot be compared. Another proxy password would reimage every pool.",
			"Compare httpProxyConfig and addonProfiles with the output of az aks show."))
	}
	in.judgeBody(r, in.object(), clusterFields.differences(in.body, sent, "kubernetesVersion", in.version()))
	for _, profile := range list(r.Spec, "agentPoolProfiles") { // only a standalone object has them
		spec, _ := profile.(object)
		inline := resource{manifest: r.manifest, place: r.place, lenient: r.lenient}
		inline.Spec = object{"azureName": spec["name"], "owner": object{"name": r.Metadata.Name}}
		maps.Copy(inline.Spec, spec)
		if err := in.judgePool(inline); err != nil {
			return err
		}
	}
	return nil
}

func (in *intent) judgePool(r resource) error {
	live, exists := in.pool(r.azureName())
	about := pool{name: r.azureName()}.object()
	sent, err := in.sent(r, poolFields, about)
	if err != nil {
		return err
	}
	owner, found := in.owner(r, "ManagedCluster")
	if r.deleted() && (!found || !owner.deleted()) {
		in.doomed = append(in.doomed, "the pool "+r.azureName())
	}
	if r.written() && (!found || in.isOurs(owner)) {
		in.judgeSystemPool(about, live, sent)
	}
	switch {
	case found && !in.isOurs(owner):
	case !found && !isOneOf(text(r.Spec, "owner.armId"), in.snapshot.Cluster.ID):
		in.predict(capiimport.EffectError, about, "Set owner.name to the ManagedCluster object's name.",
			"ASO would wait for an owner that is not in the manifests.")
	case !isPoolName(r.azureName(), text(sent, "osType")):
		in.predict(capiimport.EffectRejected, about, "Set the pool's name as it is in Azure.", "%s", poolNameRule)
	case !exists:
		in.predictMissing(r, about, "this pool", "Name an existing pool, or accept the new one.")
	default:
		differences := poolFields.differences(live.body, sent, "orchestratorVersion", live.version())
		if i := slices.IndexFunc(differences, func(d difference) bool { return d.path() == "count" }); i >= 0 &&
			live.EnableAutoScaling && sent["enableAutoScaling"] == true {
			if differences[i].effect = capiimport.EffectRejected; r.ignoreCount || differences[i].omitted {
				differences = slices.Delete(differences, i, i+1)
			}
		}
		in.judgeBody(r, about, differences)
	}
	return nil
}

func (in *intent) predictMissing(r resource, about, what, fix string) {
	if r.written() {
		in.predict(capiimport.EffectCreate, about, fix, "ASO would create %s.", what)
	} else {
		in.predict(capiimport.EffectError, about, fix, "ASO would look for %s and not find it.", what)
	}
}

// sent is the body that ASO makes of an object.
func (in *intent) sent(r resource, fields *field, about string) (object, error) {
	spec := maps.Clone(r.Spec)
	for _, key := range []string{"azureName", "owner", "operatorSpec", "agentPoolProfiles"} {
		delete(spec, key)
	}
	var reader specReader
	body := fields.canonical(reader.readFields(fields, "", spec)).(object)
	if !r.lenient && r.APIVersion == aksVersion {
		if err := misspelt(r.place, reader.unknown); err != nil {
			return nil, err
		}
	}
	for _, path := range reader.invalid {
		effect := capiimport.EffectRejected
		if r.lenient || r.APIVersion != aksVersion {
			effect = capiimport.EffectUnknown
		}
		in.predict(effect, about, "Spell it as ASO does, minding the letter case.", "%s has no such value in %s.", path, aksVersion)
	}
	for _, path := range slices.Concat(reader.unknown, reader.indirect) {
		if r.written() {
			in.predict(capiimport.EffectUnknown, about, "Compare the value with Azure's yourself.\nOr use "+aksVersion+", and armId in references.",
				"%s cannot be compared with the live value.", path)
		}
	}
	return body, nil
}

func (in *intent) judgeBody(r resource, about string, differences []difference) {
	var omitted []string
	for _, d := range differences {
		fix := "Set the field in the manifest to " + brief(d.path(), d.live) + "."
		if d.live == nil && d.keys[0] == "tags" { // CAPZ's own tags cannot be left out
			fix = "Set the tag in Azure first.\nOr leave it out, if the manifest lists it."
		} else if d.live == nil {
			fix = "Leave the field out of the manifest, or remove it with a patch."
		}
		switch {
		case d.omitted:
			omitted = append(omitted, d.path())
		case r.written():
			in.predict(cmp.Or(d.effect, d.field.effect), about, fix, "%s", d.describe())
			in.changes[len(in.changes)-1].TagsOnly = d.keys[0] == "tags"
		default:
			in.findings = append(in.findings, finding.Warning(CodeDormantChange, about, "ASO only reads this resource for now. Once it is managed, "+d.describe(), fix))
		}
	}
	if len(omitted) > 0 && r.written() {
		in.findings = append(in.findings, finding.Warning(CodeNotSent, about,
			"The manifest leaves out these settings, so they are not sent, and AKS may keep or reset them: "+strings.Join(omitted, ", ")+".",
			"Add them to the manifest, with their present values."))
	}
}

var consequences = map[capiimport.Effect]string{
	capiimport.EffectRejected:     " AKS refuses that change.",
	capiimport.EffectReimage:      " AKS reimages the nodes for that.",
	capiimport.EffectIrreversible: " That cannot be undone.",
	capiimport.EffectUnknown:      " What AKS does then is not documented.",
}

func (d difference) describe() string {
	return fmt.Sprintf("%s would go from %s to %s.%s", d.path(), brief(d.path(), d.live), brief(d.path(), d.sent), consequences[cmp.Or(d.effect, d.field.effect)])
}

// differences is compare for a whole body, whose version needs more than equality.
func (f *field) differences(live, sent object, versionKey, current string) []difference {
	found := slices.DeleteFunc(f.compare(nil, live, sent), func(d difference) bool { return d.path() == versionKey })
	for i, d := range found {
		if d.path() == "oidcIssuerProfile.enabled" && d.live == true {
			found[i].effect = capiimport.EffectRejected
		}
	}
	change := difference{keys: []string{versionKey}, live: current, sent: sent[versionKey]}
	switch asked := fmt.Sprint(change.sent); {
	case change.sent == nil || strings.HasPrefix(current+".", asked+"."):
		return found
	case compareVersions(asked, current) > 0:
		change.effect = capiimport.EffectIrreversible
	default:
		change.effect = capiimport.EffectRejected
	}
	change.field = f
	return append(found, change)
}

// compareVersions takes what it cannot read as lowest.
func compareVersions(a, b string) int {
	parse := func(text string) []uint {
		if parsed, err := version.ParseGeneric(text); err == nil {
			return parsed.Components()
		}
		return nil
	}
	return slices.Compare(parse(a), parse(b))
}

func higherVersion(a, b string) string { return slices.MaxFunc([]string{a, b}, compareVersions) }
