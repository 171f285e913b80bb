// Command rancherapi declares and operates RKE2 and K3s clusters on a Rancher
// server.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
)

func main() {
	app := cli.New("rancherapi",
		"Declare and operate RKE2 and K3s clusters on the Rancher at RANCHER_URL, with the API token RANCHER_TOKEN_KEY.")
	addApply(app)
	addList(app)
	addExport(app)
	addMigrateCloud(app)
	addNodeCommand(app)
	addKubeconfig(app)
	addOperations(app)
	addDelete(app)
	app.Main()
}

// server is how a command reaches Rancher. The token has no flag, which would
// show in the list of processes.
type server struct {
	caFile   string
	insecure bool
}

func serverFlags(cmd *cobra.Command) *server {
	s := &server{}
	cmd.Flags().StringVar(&s.caFile, "ca-file", "", "PEM `file` of Rancher's private CA; RANCHER_CA_CERTS can hold the PEM instead")
	cmd.Flags().BoolVar(&s.insecure, "insecure-skip-tls-verify", false, "do not verify Rancher's certificate")
	return s
}

func (s *server) client() (*rancherclient.Client, error) {
	o := rancherclient.Options{URL: os.Getenv("RANCHER_URL"), Token: os.Getenv("RANCHER_TOKEN_KEY"),
		CACerts: []byte(os.Getenv("RANCHER_CA_CERTS")), Insecure: s.insecure, Progress: cli.Progress}
	if o.URL == "" || o.Token == "" {
		return nil, errors.New("set RANCHER_URL to your Rancher and RANCHER_TOKEN_KEY to an API token")
	}
	if s.caFile != "" {
		file, err := daytwo.ReadFile(s.caFile)
		if err == nil {
			o.CACerts, err = input.Text(file, input.MaxWrittenSize)
		}
		if err != nil {
			return nil, err
		} else if len(o.CACerts) == 0 {
			return nil, fmt.Errorf("%s is empty", file.Name)
		}
	}
	return rancherclient.New(o)
}

// target is a server and one of its clusters.
type target struct {
	*server
	cluster string
}

func targetFlags(cmd *cobra.Command) *target {
	t := &target{server: serverFlags(cmd)}
	cmd.Flags().StringVar(&t.cluster, "cluster", "", "the cluster, as `[NAMESPACE/]NAME`; the namespace defaults to "+rancherapi.DefaultNamespace)
	return t
}

func (t *target) key() (types.NamespacedName, error) {
	if t.cluster == "" {
		return types.NamespacedName{}, errors.New("name the cluster with --cluster [NAMESPACE/]NAME")
	} else if !strings.Contains(t.cluster, "/") {
		return cli.ClusterName(rancherapi.DefaultNamespace + "/" + t.cluster)
	}
	return cli.ClusterName(t.cluster)
}

func (t *target) connect() (*rancherclient.Client, types.NamespacedName, error) {
	key, err := t.key()
	if err != nil {
		return nil, key, err
	}
	client, err := t.client()
	return client, key, err
}

// command is app.Command with a hint for the commonest failure of a first run.
func command(app *cli.App, name, short string, run func(context.Context) error) *cobra.Command {
	return app.Command(name, short, func(ctx context.Context) error {
		err := run(ctx)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return fmt.Errorf("%w\nif Rancher has a private CA, give it with --ca-file", err)
		}
		return err
	})
}

func readSnapshot(paths []string) (rancherapi.Snapshot, error) {
	files, err := cli.ReadFiles(paths)
	if err != nil {
		return rancherapi.Snapshot{}, err
	}
	return rancherapi.DecodeSnapshot(files...)
}
