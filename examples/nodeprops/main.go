// Command nodeprops keeps the labels, annotations and taints of Nodes right.
package main

import "github.com/daytwo/daytwo/internal/cli"

func main() {
	app := cli.New("nodeprops", "Restore the role of re-created control-plane Nodes, and keep your own labels and taints on Nodes.")
	addSync(app)
	addPolicy(app)
	app.Main()
}
