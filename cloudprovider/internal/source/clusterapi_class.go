package source

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// classTemplate has v1beta1's name for its reference, and v1beta2's.
type classTemplate struct {
	Ref         reference `json:"ref"`
	TemplateRef reference `json:"templateRef"`
}

type workerClass struct {
	Class     string        `json:"class"`
	Bootstrap classTemplate `json:"bootstrap"`
	Template  struct {
		Bootstrap classTemplate `json:"bootstrap"`
	} `json:"template"`
}

type classNames struct {
	Names []string `json:"names"`
}

type classSpec struct {
	ControlPlane classTemplate `json:"controlPlane"`
	Workers      struct {
		MachineDeployments []workerClass `json:"machineDeployments"`
		MachinePools       []workerClass `json:"machinePools"`
	} `json:"workers"`
	Patches []struct {
		Name        string    `json:"name"`
		EnabledIf   string    `json:"enabledIf"`
		External    *struct{} `json:"external"`
		Definitions []struct {
			Selector    patchSelector     `json:"selector"`
			JSONPatches []json.RawMessage `json:"jsonPatches"`
		} `json:"definitions"`
	} `json:"patches"`
}

type patchSelector struct {
	Kind           string `json:"kind"`
	MatchResources struct {
		ControlPlane           bool       `json:"controlPlane"`
		MachineDeploymentClass classNames `json:"machineDeploymentClass"`
		MachinePoolClass       classNames `json:"machinePoolClass"`
	} `json:"matchResources"`
}

// selects takes the name of a class of workers, or none for the control plane.
func (s patchSelector) selects(kind, workers string) bool {
	match := s.MatchResources
	return s.Kind == kind && (workers == "" && match.ControlPlane ||
		slices.ContainsFunc(slices.Concat(match.MachineDeploymentClass.Names, match.MachinePoolClass.Names), func(pattern string) bool {
			matches, _ := path.Match(pattern, workers) // Cluster API allows only a * at either end
			return matches && workers != ""
		}))
}

// readClass declares a cluster for each version that the class is used with, or one with none.
func (all *capiObjects) readClass(class *linked) error {
	spec, _, err := body[classSpec](member{Object: class.Object})
	if err != nil {
		return err
	}
	var versions []string
	for _, o := range all.ofKind("Cluster") {
		if o.class().Name == class.Name {
			versions, o.used = append(versions, o.Spec.Topology.Version), o.Spec.ControlPlaneRef.Kind == ""
		}
	}
	if slices.Sort(versions); len(versions) == 0 {
		versions = []string{""}
	}
	for _, version := range slices.Compact(versions) {
		c := all.newCluster()
		c.noteCloud(class.Object)
		for _, w := range slices.Concat([]workerClass{{Bootstrap: spec.ControlPlane}}, spec.Workers.MachineDeployments, spec.Workers.MachinePools) {
			found := all.follow(class, cmp.Or(w.Bootstrap.TemplateRef, w.Bootstrap.Ref, w.Template.Bootstrap.Ref), c)
			if found == nil {
				continue
			}
			m := memberOf(found.Object, cmp.Or(w.Class, "the control plane")+" of ClusterClass "+class.Name, version)
			if err := c.addMember(spec.patch(m, w.Class, c)); err != nil {
				return err
			}
		}
	}
	return nil
}

// touchesArguments matches a patch that can change what a component is started with.
var touchesArguments = regexp.MustCompile(`xtraArgs|featureGates|cloudProvider|disableComponents`)

// patch applies the patches that every cluster of the class gets alike, and lists the others as unread.
func (s classSpec) patch(m member, workers string, c *Cluster) member {
	options := jsonpatch.NewApplyOptions()
	options.EnsurePathExistsOnAdd = true
	var applied []string
	for _, p := range s.Patches {
		what := "the ClusterClass's patch " + p.Name
		if p.External != nil {
			c.skip(what, "an extension makes it; check the objects of a cluster that was made from the class")
		}
		for _, d := range p.Definitions {
			for _, written := range d.JSONPatches {
				if !d.Selector.selects(m.Kind, workers) || !touchesArguments.Match(written) {
					continue
				}
				var patched []byte
				operations, err := jsonpatch.DecodePatch(slices.Concat([]byte("["), written, []byte("]")))
				if err == nil && p.EnabledIf == "" && operations[0]["valueFrom"] == nil {
					patched, err = operations.ApplyWithOptions(m.JSON, options)
				}
				if err != nil || patched == nil {
					c.skip(what, "it depends on a cluster's variables; check the objects of a cluster that was made from the class")
					continue
				}
				m.JSON, applied = patched, append(applied, p.Name)
			}
		}
	}
	if len(applied) > 0 {
		m.name += ", or the ClusterClass's patch " + strings.Join(slices.Compact(applied), " or ")
	}
	return m
}
