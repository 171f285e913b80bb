// Package binaries installs Kubernetes' real programs from conda-forge, and asks them what they take.
//
// No component starts. Each run ends at a check of its flags, inside an empty
// network namespace, so that an in-tree provider could reach no cloud anyway.
package binaries

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Versions is conda-forge's newest patch of each minor that it has.
var Versions = []string{
	"1.17.5", "1.18.8", "1.20.3", "1.21.2", "1.22.4", "1.23.6", "1.24.3", "1.25.3",
	"1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3",
}

// The components.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubelet           = "kubelet"
	Proxy             = "kube-proxy"
)

// Components lists them, the quickest to start first.
var Components = []string{Proxy, Scheduler, Kubelet, ControllerManager, APIServer}

// Set is the folder of one version's programs.
type Set string

// Install puts a version under the repository's .tools, unless it is there. The working
// directory must be this module's.
func Install(ctx context.Context, version string) (Set, error) {
	if routes, ok, err := isolated(ctx, "cat", "/proc/net/route"); err != nil || !ok || strings.Count(routes, "\n") > 1 {
		return "", errors.Join(fmt.Errorf("unshare -n gives no empty network namespace, so no binary is run:\n%s", routes), err)
	}
	prefix, err := filepath.Abs("../../../.tools/kubernetes-" + version)
	if err != nil {
		return "", err
	}
	set, done := Set(filepath.Join(prefix, "bin")), filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err == nil {
		return set, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+version).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("installing Kubernetes %s needs micromamba: %w\n%s", version, err, out)
	}
	return set, os.WriteFile(done, nil, 0o644)
}

// isolated runs a program with no network, in an empty folder, and returns what it printed.
func isolated(ctx context.Context, program string, args ...string) (output string, succeeded bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "binaries")
	if err != nil {
		return "", false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	unshare := []string{"-n"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	command := exec.CommandContext(ctx, "unshare", append(append(unshare, program), args...)...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GOGC=off", "GOMAXPROCS=1"}
	out, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		return "", false, fmt.Errorf("%s %q: %w\n%s", program, args, errors.Join(err, ctx.Err()), out)
	}
	return strings.ReplaceAll(string(out), `\"`, `"`), err == nil, nil
}

// Run returns what a component prints. The arguments must keep it from starting.
func (s Set) Run(ctx context.Context, component string, args ...string) (output string, succeeded bool, err error) {
	return isolated(ctx, filepath.Join(string(s), component), args...)
}

// Parses reports whether a component takes the flags and gates. The control plane checks
// them before it prints its version, the kubelet before it looks for its configuration
// file, and kube-proxy before it finds that a number is out of range.
func (s Set) Parses(ctx context.Context, component string, args ...string) (output string, accepted bool, err error) {
	args = args[:len(args):len(args)]
	switch component {
	case Kubelet:
		output, _, err = s.Run(ctx, component, append(args, "--config=/nonexistent/k.yaml")...)
		return output, strings.Contains(strings.ToLower(output), "failed to load kubelet config file"), err
	case Proxy:
		output, _, err = s.Run(ctx, component, append(args, "--oom-score-adj=-5000")...)
		return output, strings.Contains(output, ": must be within the range [-1000, 1000]"), err
	}
	return s.Run(ctx, component, append(args, "--version")...)
}

// Validates returns what the API server says of its options. Without etcd it lists
// every error and ends. The address is only a value: there is no route to derive one from.
func (s Set) Validates(ctx context.Context, args ...string) (output string, reached bool, err error) {
	output, _, err = s.Run(ctx, APIServer, append(args[:len(args):len(args)], "--advertise-address=127.0.0.2", "--cert-dir=.")...)
	return output, strings.Contains(output, "--etcd-servers must be specified"), err
}
