package awscloud_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

// large has 20 node groups and 10 addons.
func large() capa.Snapshot {
	s := sample.Cluster("prod")
	for i := len(s.NodeGroups); i < 20; i++ {
		sample.AddNodeGroup(&s, fmt.Sprint("pool-", i))
	}
	for i := len(s.Addons); i < 10; i++ {
		s.Addons = append(s.Addons, sample.Addon("prod", fmt.Sprint("addon-", i), "v1"))
	}
	return s
}

func TestDiscoveryMakesNoCallPerSubnetOrInstance(t *testing.T) {
	calls := func(s capa.Snapshot) int {
		server := awstest.Fake(t, s)
		observe(t, cloudAt(server.Endpoint, nil))
		return len(server.Calls())
	}
	big := sample.Cluster("prod")
	for i := range 50 {
		subnet, instance := capa.Subnet{ID: fmt.Sprint("subnet-", i)}, big.Instances[0]
		instance.ID = fmt.Sprint("i-", i)
		big.Network.Subnets, big.Instances = append(big.Network.Subnets, subnet), append(big.Instances, instance)
		big.Cluster.SubnetIDs = append(big.Cluster.SubnetIDs, subnet.ID)
	}
	testkit.Equal(t, calls(big), calls(sample.Cluster("prod")))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestConcurrencyIsBounded(t *testing.T) {
	var inFlight atomic.Int32
	cloud := cloudAt(awstest.Fake(t, large()).Endpoint, func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			defer inFlight.Add(-1)
			if n := inFlight.Add(1); n > 3 {
				t.Errorf("%d calls are in flight", n)
			}
			return next.RoundTrip(r)
		})
	})
	cloud.Concurrency = 3
	testkit.Equal(t, len(observe(t, cloud).NodeGroups), 20)
}

// BenchmarkDiscovery reports its time as a share of the same calls in sequence,
// with 50 ms added to each. The target is under 0.15.
func BenchmarkDiscovery(b *testing.B) {
	server := awstest.Fake(b, large())
	server.Delay = 50 * time.Millisecond
	cloud := cloudAt(server.Endpoint, nil)
	serial := cloud
	serial.Concurrency = 1
	start := time.Now()
	observe(b, serial)
	baseline, calls := time.Since(start), len(server.Calls())
	for b.Loop() {
		testkit.Equal(b, observe(b, cloud).Errors, nil)
	}
	b.ReportMetric(float64(calls), "calls")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/baseline.Seconds(), "of-sequential")
}
