package checkup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/nodeprops"
)

// The checks, as a cluster's line names them.
const (
	checkInitNode = "init node"
	checkNodes    = "Nodes"
	checkCloud    = "cloud and storage"
	checkSettings = "settings"
	checkUpgrade  = "upgrade"

	running = checkNodes + ", " + checkCloud
)

func (c *Cluster) checkInitNode(s initnode.Snapshot, o Options) {
	diagnosis, err := initnode.Diagnose(s, initnode.DiagnoseOptions{Now: o.Now})
	if err != nil {
		c.fail(checkInitNode, err)
		return
	}
	c.add(checkInitNode, diagnosis.Plan, func(code daytwo.Code) string {
		command := words{"initnode", cmp.Or(initNodeCommands[code], "status"), "--cluster", s.Namespace + "/" + s.Name}
		if code == initnode.CodeMoveUnderWay {
			command = command.flag("--to", s.Move.Target)
		}
		return command.with(o.source()...).String()
	})
}

// checkNodes returns the Cluster API Cluster that the Nodes turned out to belong to, if any.
func (c *Cluster) checkNodes(s nodeprops.Snapshot, options nodeprops.SyncOptions, flags words) (cluster string) {
	plan, err := nodeprops.PlanSync(s, options)
	if err != nil {
		c.fail(checkNodes, err)
		return ""
	}
	command := words{"nodeprops", "sync"}.with(flags...)
	c.add(checkNodes, plan.Plan, command.forAnyCode)
	c.failReads(checkNodes, slices.Sorted(maps.Values(s.Unread)))
	changed := map[string]bool{}
	for _, node := range plan.Nodes {
		changed[daytwo.ObjectName("Node", "", node.Name)] = len(node.Changes) > 0
	}
	for _, step := range plan.Steps {
		if changed[step.Object] { // the other steps only keep records
			c.steps = append(c.steps, Step{step, Origin{Check: checkNodes, Command: command.String()}})
		}
	}
	return plan.Options.Cluster
}

// checkCloud runs one of cloudprovider's judges. A target that does not suit this cluster, which
// in a fleet may be newer or of another distribution, costs only the check of the upgrade.
func (c *Cluster) checkCloud(check string, o Options, command words, judge judge) {
	diagnosis, err := judge(cloudprovider.CheckOptions{UpgradeTo: o.UpgradeTo, Allow: o.Allow})
	if refusal := err; err != nil && o.UpgradeTo != "" {
		if diagnosis, err = judge(cloudprovider.CheckOptions{Allow: o.Allow}); err == nil {
			c.upgradeErr = refusal
			c.skip(checkUpgrade, refusal.Error())
		}
	} else if o.UpgradeTo != "" {
		c.upgraded, c.Checked = true, append(c.Checked, checkUpgrade)
	}
	if err != nil {
		c.fail(check, err)
		return
	}
	if check == checkSettings { // the running cluster has a check, or a gap, of its own
		diagnosis.Unchecked = slices.DeleteFunc(diagnosis.Unchecked, func(u daytwo.Unchecked) bool { return strings.HasPrefix(u.What, "volumes, ") })
	}
	c.add(check, diagnosis.Plan, command.forAnyCode)
	if c.Version == "" && len(diagnosis.Effective) > 0 {
		c.Version = diagnosis.Effective[0].Version
	}
}

func cloudCommand(o Options, flags words) words {
	return words{"cloudprovider", "check"}.with(flags...).flag("--upgrade-to", o.UpgradeTo)
}

// checkRancher judges what Rancher will give the machines, which is where a fix must be made.
func (c *Cluster) checkRancher(m *member, o Options) {
	if m.rancher == nil || m.rancher.Spec.RKEConfig == nil {
		return
	}
	edit := words{"kubectl", "edit", "clusters." + rancherKind.Group}.flag("-n", m.Namespace).
		flag("--kubeconfig", o.Kubeconfig).flag("--context", o.Context).with("--", m.Name)
	c.checkCloud(checkSettings, o, edit, func(options cloudprovider.CheckOptions) (cloudprovider.Diagnosis, error) {
		return cloudprovider.Check(m.rancher.CloudConfig(), options)
	})
}

// checkTemplates judges what Cluster API will give new machines.
func (c *Cluster) checkTemplates(m *member, o Options) {
	again := words{"doctor", "--cluster", m.String()}.with(o.source()...).flag("--upgrade-to", o.UpgradeTo)
	c.checkCloud(checkSettings, o, again, onObjects(m.objects))
}

type judge func(cloudprovider.CheckOptions) (cloudprovider.Diagnosis, error)

func onFiles(files []daytwo.File) judge {
	return func(o cloudprovider.CheckOptions) (cloudprovider.Diagnosis, error) {
		return cloudprovider.CheckFiles(files, o)
	}
}

// onObjects makes a file of each object. Findings name the place that it came from, not that file.
func onObjects(objects []input.Object) judge {
	var files []daytwo.File
	var places []string
	for _, o := range objects { // in a list, since an item of one need not state its own kind
		files = append(files, daytwo.File{Name: o.Place, Data: fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"items":[%s]}`, o.APIVersion, o.Kind+"List", o.JSON)})
		places = append(places, o.Place+":1, item 1", o.Place)
	}
	return func(o cloudprovider.CheckOptions) (cloudprovider.Diagnosis, error) {
		diagnosis, err := cloudprovider.CheckFiles(files, o)
		original := strings.NewReplacer(places...)
		for i, f := range diagnosis.Findings {
			diagnosis.Findings[i].Message, diagnosis.Findings[i].Fix = original.Replace(f.Message), original.Replace(f.Fix)
		}
		return diagnosis, err
	}
}
