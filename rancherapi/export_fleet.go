package rancherapi

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// ExportedFleet is a folder of declarations. It has findings and no steps.
type ExportedFleet struct {
	daytwo.Plan
	// Files are named NAME.yaml, or outside [DefaultNamespace] NAMESPACE_NAME.yaml. They can hold secrets.
	Files []daytwo.File `json:"-"`
}

// ExportFleet is [Export] for each cluster that matches a label selector, which may be empty. It
// leaves out, and names, those that are imported, being deleted, or owned by Fleet or Helm.
func ExportFleet(s Snapshot, selector string, o ExportOptions) (ExportedFleet, error) {
	clusters, err := s.selected(selector)
	if err != nil {
		return ExportedFleet{}, err
	}
	var found report
	var files []daytwo.File
	found.cover(checkedFleet, !s.Restricted, seesOnlySome)
	configs := index(s.MachineConfigs)
	for _, c := range clusters {
		why, key := c.managedElsewhere(), c.Key()
		if c.DeletionTimestamp != nil {
			why = "it is being deleted"
		}
		if why != "" {
			found.inform(CodeLeftAlone, c.object(), "The cluster is not exported, because "+why+".")
			continue
		} else if len(validation.IsDNS1123Label(key.Namespace))+len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
			return ExportedFleet{}, input.Errorf("%q is not a valid name for a cluster, so no file is written for it", key)
		}
		exported, err := export(c, configs, o)
		file := daytwo.File{Name: key.Name + ".yaml"}
		if err == nil {
			file.Data, err = exported.Declaration.YAML()
		}
		if err != nil {
			return ExportedFleet{}, err
		} else if key.Namespace != DefaultNamespace {
			file.Name = key.Namespace + "_" + file.Name // no name has that character
		}
		files, found.findings = append(files, file), append(found.findings, exported.Findings...)
		found.coverage.Include(exported.Plan)
	}
	return ExportedFleet{Plan: found.coverage.Plan(found.findings, nil, nil), Files: files}, nil
}
