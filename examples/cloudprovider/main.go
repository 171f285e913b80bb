// Command cloudprovider checks the gates and flags of a cluster, and sets up and migrates
// the cloud provider and the CSI driver of RKE2 and K3s.
package main

import "github.com/daytwo/daytwo/internal/cli"

func main() {
	app := cli.New("cloudprovider", "Check that every component starts, now and after an upgrade, and move RKE2 and K3s to external cloud providers.")
	addGates(app)
	addCheck(app)
	addConfigure(app)
	addMigrate(app)
	app.Main()
}
