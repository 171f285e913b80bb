package main

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"

	"github.com/daytwo/daytwo/capiimport/azurecloud"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

// Scripts run this test binary as the program, so none can reach a real credential.
var _ = func() bool {
	connectAzure = func() (azurecloud.Cloud, error) {
		endpoint := os.Getenv("FAKE_ARM")
		if !strings.HasPrefix(endpoint, "http://127.0.0.1:") {
			return azurecloud.Cloud{}, errors.New("tests have no Azure")
		}
		c := azurecloud.Cloud{Credential: &fake.TokenCredential{}, Progress: cli.Progress, PollInterval: time.Millisecond}
		c.Options.InsecureAllowCredentialWithHTTP = true
		c.Options.Cloud.Services = map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: endpoint, Audience: endpoint},
		}
		return c, nil
	}
	return true
}()

const aksFixtures = "../../capiimport/capz/testdata/"

func TestAKS(t *testing.T) {
	t.Parallel()
	server := azuretest.Start(t, aksFixtures+"shop.json", aksFixtures+"network.json")
	script.Run(t, "testdata/aks", "FAKE_ARM="+server.URL, "ID="+server.ClusterID)
}
