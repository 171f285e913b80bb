// Package kubeflags lets a program name a cluster the way kubectl does.
package kubeflags

import (
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo/daytwo/internal/cli"
)

// Cluster is the cluster that --kubeconfig, --context and KUBECONFIG name.
type Cluster struct {
	prefix, kubeconfig, context string
	cmd                         *cobra.Command
}

// Add gives the command --kubeconfig and --context.
func Add(cmd *cobra.Command) *Cluster { return add(cmd, "", "the cluster") }

// AddManagement gives the command --management-kubeconfig and
// --management-context, for jobs that need a second cluster.
func AddManagement(cmd *cobra.Command) *Cluster {
	return add(cmd, "management-", "the management cluster")
}

func add(cmd *cobra.Command, prefix, what string) *Cluster {
	// client-go would print what a server says, such as a webhook's warning, with its secrets and control characters.
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(cli.Log{}, nil)))
	c := &Cluster{prefix: prefix, cmd: cmd}
	cmd.Flags().StringVar(&c.kubeconfig, prefix+"kubeconfig", "", "kubeconfig `FILE` of "+what)
	cmd.Flags().StringVar(&c.context, prefix+"context", "", "kubeconfig context of "+what)
	return c
}

// Given reports whether either flag was given.
func (c *Cluster) Given() bool { return c.kubeconfig != "" || c.context != "" }

// file is empty for the default. A management context alone is looked for in
// --kubeconfig first, so that a namesake in the default file is not taken for it.
func (c *Cluster) file() string {
	if plain, _ := c.cmd.Flags().GetString("kubeconfig"); plain != "" && c.kubeconfig == "" {
		if config, err := clientcmd.LoadFromFile(plain); err != nil || config.Contexts[c.context] != nil {
			return plain
		}
	}
	return c.kubeconfig
}

// Config loads the configuration. Unlike kubectl it never guesses localhost.
func (c *Cluster) Config() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.file()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
		&clientcmd.ConfigOverrides{CurrentContext: c.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no cluster is configured: give --%skubeconfig or set KUBECONFIG (--help shows what works from files)", c.prefix)
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	// Adapters bound their own concurrency, and the server has fair queuing.
	config.QPS = -1
	return config, cli.Input(c.cmd, config.CAFile, config.CertFile, config.KeyFile, config.BearerTokenFile)
}

// Client returns an uncached client that knows the built-in kinds.
func (c *Cluster) Client() (client.Client, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard()) // left unset, it prints a stack trace
	return client.New(config, client.Options{})
}
