package planted

import (
	"fmt"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

// InitNodes is a dump of a Rancher cluster's Machines.
func (t *Trial) InitNodes() daytwo.File {
	return t.File("examples/tour/samples/initnode.yaml", nil)
}

// Nodes is a dump for nodeprops.
func (t *Trial) Nodes() daytwo.File {
	return t.File("examples/tour/samples/nodeprops.yaml", func(o object) {
		at(o, "metadata", "annotations")["rke2.io/node-env"] = `{"RKE2_ANYTHING":"` + t.Secret() + `"}`
	})
}

// NodeRules sets annotations on every Node.
func (t *Trial) NodeRules() daytwo.File {
	return daytwo.File{Name: "rules.yaml", Data: []byte(testkit.JSON(t, object{
		"apiVersion": "daytwo/v1", "kind": "NodeRules", "rules": []any{object{"name": "all", "annotations": t.Values("example.com/")}},
	}))}
}

// CloudDump is a dump for cloudprovider.
func (t *Trial) CloudDump() daytwo.File {
	return t.File("examples/tour/samples/cloudprovider.yaml", func(o object) {
		annotations := at(o, "metadata", "annotations")
		if args, isNode := annotations["rke2.io/node-args"].(string); isNode {
			annotations["rke2.io/node-args"] = fmt.Sprintf(`%s,"--kubelet-arg",%q,"--kubelet-arg","%s=1","--datastore-endpoint",%q]`,
				args[:len(args)-1], t.Flag(), Ordinary, t.Text())
		}
	})
}

// RKE2Config is a server's config.yaml.
func (t *Trial) RKE2Config() daytwo.File {
	gate := Ordinary
	if t.Working {
		gate = "RotateKubeletServerCertificate"
	}
	return daytwo.File{Name: "config.yaml", Data: fmt.Appendf(nil,
		"token: %q\ndatastore-endpoint: %q\nkubelet-arg: [%q, feature-gates=%s=true]\ncloud-provider-config: %q\n",
		t.Secret(), t.Text(), t.Flag(), gate, "[Global]\npassword = "+t.Secret())}
}

// AKS is a cluster as ARM gives it.
func (t *Trial) AKS() daytwo.File {
	settings := func(o object) {
		at(o, "httpProxyConfig")["httpProxy"], at(o, "servicePrincipalProfile")["secret"] = "http://me:"+t.Secret()+"@proxy", t.Secret()
		at(o, "addonProfiles")["mine"] = object{"enabled": true, "config": t.Values("")}
	}
	return t.File("capiimport/capz/testdata/shop.json", func(o object) {
		if o["properties"] != nil {
			settings(at(o, "properties"))
			at(o, "properties")["newProfile"] = t.Values("")
		}
	})
}

// AKSManifests adopts [Trial.AKS].
func (t *Trial) AKSManifests() daytwo.File {
	return t.File("capiimport/capz/testdata/aso-observe.yaml", func(o object) {
		if resources, _ := at(o, "spec")["resources"].([]any); o["kind"] == "AzureASOManagedControlPlane" {
			cluster := resources[0].(object)
			at(cluster, "metadata")["annotations"] = object{}
			at(cluster, "spec", "addonProfiles")["mine"] = object{"enabled": true, "config": t.Values("")}
		}
	})
}

// Rancher is a sample of the rancherapi program.
func (t *Trial) Rancher(sample string) daytwo.File {
	settings := func(o object) {
		switch o["kind"] {
		case "Cluster":
			config := at(o, "spec", "rkeConfig")
			at(o, "spec")["agentEnvVars"], at(config, "chartValues")["mine"] = t.Env(), t.Values("")
			config["additionalManifest"] = "kind: ConfigMap\ndata: {a: " + t.Secret() + "}\n# token: " + t.Secret()
			at(config, "machineGlobalConfig")["kube-apiserver-arg"] = []any{t.Flag()}
			at(config, "registries", "mirrors", "docker.io")["endpoint"] = []any{"https://me:" + t.Secret() + "@mirror"}
		case "Amazonec2Config":
			o["userdata"], o["secretKey"] = "#!/bin/sh\necho "+t.Text(), t.Secret()
		}
	}
	return t.File("examples/rancherapi/samples/"+sample, settings)
}
