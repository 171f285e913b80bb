package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/terminal"
)

func addCheck(app *cli.App) {
	var (
		from      source
		options   cloudprovider.CheckOptions
		effective bool
	)
	cmd := app.Command("check", "Find settings that stop a component, and why volumes or new nodes do not work", func(ctx context.Context) error {
		options.Allow = app.Allow
		diagnosis, err := from.check(ctx, options)
		if err != nil {
			return err
		}
		return app.Print(report{diagnosis, effective})
	})
	cmd.Example = `  cloudprovider check --upgrade-to 1.27
  cloudprovider check -f dump.yaml
  cloudprovider check -f kubeadm.yaml --upgrade-to 1.33
  cloudprovider check -f cluster-template.yaml --version 1.33
  cloudprovider check --config /etc/rancher/rke2 --version v1.24.17+rke2r1 --role agent`
	from.add(app, cmd, ", with pods,configmaps of kube-system for kubeadm; or manifests of kubeadm, Cluster API or static pods")
	cmd.Flags().StringVar(&options.UpgradeTo, "upgrade-to", "", "also check the settings against every minor version up to this one")
	cmd.Flags().StringVar((*string)(&options.Cloud), "cloud", "", "the cloud whose provider should run, if the input does not show it: "+cloudUsage)
	cmd.Flags().BoolVar(&effective, "effective", false, "also print the cloud flags and gates that each component gets")
}

func (s *source) check(ctx context.Context, options cloudprovider.CheckOptions) (cloudprovider.Diagnosis, error) {
	if len(s.app.Paths) == 0 || s.role != "" {
		return plan(ctx, s, options, cloudprovider.Diagnose, cloudprovider.Check)
	}
	files, err := s.app.Files()
	if err != nil {
		return cloudprovider.Diagnosis{}, err
	}
	options.Version = s.version
	return cloudprovider.CheckFiles(files, options)
}

type report struct {
	cloudprovider.Diagnosis
	effective bool
}

func (r report) String() string {
	text := r.Plan.String()
	if !r.effective {
		return text
	}
	for _, group := range r.Effective {
		var rows [][]string
		for _, component := range group.Components {
			if len(component.Args) > 0 {
				rows = append(rows, []string{"  " + component.Name, strings.Join(component.Args, " ")})
			}
		}
		who := group.Nodes[0]
		if len(group.Nodes) > 1 {
			who += fmt.Sprintf(" and %d more", len(group.Nodes)-1)
		}
		text += strings.TrimSuffix(fmt.Sprintf("\n\n%s, %s:\n%s", who, group.Version, terminal.Table(rows)), "\n")
	}
	return text
}
