package mover_test

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func TestFaultsAtEachRequestInProcess(t *testing.T) {
	t.Parallel()
	sweep(t, nil)
}

// sweep breaks each of the mover's applies, on worlds as small as each allows. Without
// a server they are in process.
func sweep(t *testing.T, server *kubetest.Server) {
	allow := []daytwo.Allowance{
		{Code: initnode.CodeDeletesMachines}, {Code: initnode.CodeQuorumLoss}, {Code: initnode.CodeFewMembers},
	}
	three := initnodetest.Small("", "").Machines
	custom, pooled := three[0], three[2]
	var worlds atomic.Int64
	for name, job := range map[string]struct {
		machines []initnodetest.Machine
		dead     string
		run      func(context.Context, mover.Mover, rancher) error
	}{
		"move": {[]initnodetest.Machine{custom, pooled}, "", func(ctx context.Context, m mover.Mover, r rancher) error {
			return move(ctx, m, r, initnode.MoveOptions{Allow: allow})
		}},
		"repair": {three, "a", func(ctx context.Context, m mover.Mover, r rancher) error { return repair(ctx, m, r, allow) }},
		"retire": {[]initnodetest.Machine{pooled, custom}, "", func(ctx context.Context, m mover.Mover, r rancher) error {
			return retire(ctx, m, r, allow)
		}},
		"fleet": {three, "", func(ctx context.Context, m mover.Mover, r rancher) error {
			_, err := moveFleet(ctx, m, r.Namespace)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if server != nil && (name == "repair" || name == "fleet") && os.Getenv("DAYTWO_FULL_SWEEPS") == "" {
				t.Skip("a move and a retirement send the same kinds of write; make conformance sweeps this too")
			}
			t.Parallel()
			faults.Sweep(t, func(t *testing.T) faults.World[string] {
				c := initnodetest.Fake()
				through := func(wrap faults.Wrap) client.Client { return initnodetest.Bridged(c, wrap) }
				if server != nil {
					c, through = server.Client, func(wrap faults.Wrap) client.Client { return connect(t, server, wrap) }
				}
				r := initnodetest.Create(t, c, initnodetest.Cluster{
					Namespace: fmt.Sprint("world-", worlds.Add(1)), Name: "c", Machines: job.machines,
				})
				if job.dead != "" {
					r.Kill(t, job.dead)
				}
				// Rancher does all that it can at each wait, which keeps the runs short.
				settle := func(e daytwo.Event) {
					if e.Phase == daytwo.Waiting {
						r.Settle(t)
					}
				}
				return faults.World[string]{
					Run: func(ctx context.Context, wrap faults.Wrap) error {
						return job.run(ctx, mover.Mover{Client: through(wrap), PollInterval: time.Microsecond, Progress: settle}, r)
					},
					State:  func() string { return fmt.Sprint(r.Settle(t), r.Restarts()) },
					Meddle: r.Meddle(t),
					Slow:   server != nil,
				}
			})
		})
	}
}

// connect returns a client that does not discover the server's kinds again.
func connect(t *testing.T, server *kubetest.Server, wrap faults.Wrap) client.Client {
	config := rest.CopyConfig(server.Config)
	config.Wrap(wrap)
	c, err := client.New(config, client.Options{Mapper: server.Client.RESTMapper()})
	testkit.NoError(t, err)
	return c
}
