package acceptance

import (
	"regexp"
	"strings"
	"testing"
)

// The linter sees a file's own imports. This sees all that a user would link.
func TestPackagesLinkOnlyWhatTheyNeed(t *testing.T) {
	const (
		aws     = `^github.com/aws/`
		azure   = `^github.com/Azure/azure-`
		clouds  = aws + `|` + azure
		clients = clouds + `|^k8s.io/client-go/|^sigs.k8s.io/controller-runtime`
		rigs    = `|/internal/testkit|^testing$`
	)
	for packages, forbidden := range map[string]string{
		".":                          `\..*/.*/.*/`, // anything but the standard library
		"./examples/tour":            clients,
		"./initnode":                 clients + `|daytwo/(nodeprops|cloudprovider|capiimport|rancherapi)`,
		"./nodeprops":                clients + `|daytwo/(initnode|cloudprovider|capiimport|rancherapi)`,
		"./cloudprovider":            clients + `|daytwo/(initnode|nodeprops|capiimport|rancherapi)`,
		"./rancherapi":               clients + `|daytwo/(nodeprops|capiimport)`,
		"./capiimport/capa":          clients + `|daytwo/(initnode|cloudprovider|rancherapi)`,
		"./capiimport/capz":          clients + `|daytwo/(initnode|cloudprovider|rancherapi)`,
		"./capiimport/awscloud":      azure,
		"./capiimport/azurecloud":    aws,
		"./capiimport/adopter":       clouds,
		"./capiimport/migrator":      clouds,
		"./examples/controller":      clouds,
		"./examples/doctor":          clouds,
		"./examples/cloudprovider":   clouds,
		"./rancherapi/rancherclient": clouds + `|^sigs.k8s.io/controller-runtime`,
		"./rancherapi/ranchertest":   clients,
		"./initnode/mover":           clouds,
		"./nodeprops/patcher":        clouds,
	} {
		pattern := regexp.MustCompile(forbidden + rigs)
		for linked := range strings.FieldsSeq(run(t, root, "go", "list", "-deps", packages)) {
			if pattern.MatchString(linked) && !strings.HasPrefix(linked, "crypto/") && linked != module+"/internal/terminal" {
				t.Errorf("%s links %s", packages, linked)
				break
			}
		}
	}
}
