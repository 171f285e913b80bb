package ranchertest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

func (s *Server) routeNorman() {
	s.handle("GET /v3/settings/server-version", norman, func(c call) reply {
		return ok(resource(c, "setting", "server-version", tree.Map{"name": "server-version", "value": cmp.Or(s.Version, Recorded),
			"default": "dev", "source": "env", "customized": false}))
	})
	s.handle("GET /v3/users", norman, func(c call) reply {
		return collection(c, "user", []tree.Map{resource(c, "user", c.user, tree.Map{"me": true, "enabled": true, "name": c.user,
			"username": c.user, "description": "", "mustChangePassword": false, "principalIds": []string{"local://" + c.user},
			"labels": tree.Map{}, "annotations": tree.Map{}})})
	})
	s.handle("GET /v3/clusters/{id}", norman, func(c call) reply {
		cluster := ref{managed, "", c.PathValue("id")}
		if answer := s.read(c, cluster); answer.failed() {
			return answer
		}
		connected := map[bool]string{true: "True", false: "False"}[s.objects[cluster]["connected"] == true]
		return ok(resource(c, "cluster", cluster.name, tree.Map{"name": s.objects[cluster]["name"],
			"conditions": []tree.Map{{"type": "Connected", "status": connected}}}))
	})
	s.handle("GET /v3/clusterregistrationtokens", norman, s.listRegistrationTokens)
	s.handle("GET /v3/cloudcredentials", norman, s.listCredentials)
	s.handle("POST /v3/cloudcredentials", norman, s.createCredential)
	s.handle("/v3/cloudcredentials/{id}", norman, s.serveCredential)
	for _, distribution := range []string{"rke2", "k3s"} {
		s.handleOpen("GET /v1-"+distribution+"-release/releases", steve, func(call) reply {
			data := slices.DeleteFunc(s.releases(), func(r rancherapi.Release) bool { return !strings.Contains(r.Version, distribution) })
			return ok(tree.Map{"type": "collection", "resourceType": "releases", "data": data})
		})
	}
}

// resource adds what every object of /v3 has.
func resource(c call, kind, id string, fields tree.Map) tree.Map {
	object := tree.Map{"type": kind, "baseType": kind, "id": id, "uuid": "uid-" + id, "created": timestamp, "createdTS": 0,
		"creatorId": nil, "links": tree.Map{"self": baseURL(c) + "/v3/" + kind + "s/" + id}}
	maps.Copy(object, fields)
	return object
}

func collection(c call, kind string, all []tree.Map) reply {
	query, self := c.URL.Query(), baseURL(c)+c.URL.Path
	limit := cmp.Or(number(query.Get("limit")), 1000)
	pagination := tree.Map{"limit": limit, "total": len(all)}
	data := slices.DeleteFunc(append([]tree.Map{}, all...),
		func(object tree.Map) bool { return tree.Get[string](object, "id") < query.Get("marker") })
	if len(data) > limit {
		query.Set("marker", tree.Get[string](data[limit], "id"))
		pagination["next"], pagination["partial"], data = self+"?"+query.Encode(), true, data[:limit]
	}
	return ok(tree.Map{"type": "collection", "resourceType": kind, "pagination": pagination, "data": data,
		"links":       tree.Map{"self": self},
		"createTypes": tree.Map{kind: self}, "actions": tree.Map{}, "sort": tree.Map{}, "filters": tree.Map{}})
}

// listRegistrationTokens shows nothing at first, then a token without commands.
func (s *Server) listRegistrationTokens(c call) reply {
	cluster := ref{managed, "", c.URL.Query().Get("clusterId")}
	token := tree.Get[string](s.objects[cluster], "token")
	if token == "" || !s.may(c.user, cluster) {
		return collection(c, "clusterRegistrationToken", nil)
	}
	fields := tree.Map{"name": "default-token", "clusterId": cluster.name, "token": token,
		"state": "active", "transitioning": "no", "transitioningMessage": ""}
	if s.since("2.15") {
		fields["tokenSecretName"], fields["expiresAt"] = "crt-token-default-token", "2036-01-01T00:00:00Z"
	}
	if server := baseURL(c); s.objects[cluster]["commands"] == true {
		linux := "-fL " + server + "/system-agent-install.sh | sudo  sh -s - --server " + server +
			" --label 'cattle.io/os=linux' --token " + token
		windows := "-fL " + server + "/wins-agent-install.ps1 -o install.ps1; Set-ExecutionPolicy Bypass -Scope Process -Force; " +
			"./install.ps1 -Server " + server + " -Label 'cattle.io/os=windows' -Token " + token + " -Worker"
		manifest := server + "/v3/import/" + token + "_" + cluster.name + ".yaml"
		fields["manifestUrl"], fields["command"] = manifest, "kubectl apply -f "+manifest
		fields["insecureCommand"] = "curl --insecure -sfL " + manifest + " | kubectl apply -f -"
		fields["nodeCommand"], fields["insecureNodeCommand"] = " curl "+linux, " curl --insecure "+linux
		fields["windowsNodeCommand"], fields["insecureWindowsNodeCommand"] = " curl.exe "+windows, " curl.exe --insecure "+windows
	}
	return collection(c, "clusterRegistrationToken",
		[]tree.Map{resource(c, "clusterRegistrationToken", cluster.name+":default-token", fields)})
}

func (s *Server) releases() []rancherapi.Release {
	if s.Releases != nil {
		return slices.Clone(s.Releases)
	}
	args := func(lists, booleans, texts string) map[string]rancherapi.KeyType {
		keys := map[string]rancherapi.KeyType{}
		for kind, names := range map[string]string{"array": lists, "boolean": booleans, "string": texts} {
			for name := range strings.FieldsSeq(names) {
				keys[name] = rancherapi.KeyType{Type: kind}
			}
		}
		return keys
	}
	const (
		lists = "tls-san disable etcd-arg kube-apiserver-arg kube-scheduler-arg kube-controller-manager-arg " +
			"kube-cloud-controller-manager-arg "
		booleans = "disable-kube-proxy disable-scheduler disable-cloud-controller etcd-expose-metrics embedded-registry tls-san-security "
		texts    = "cluster-cidr service-cidr cluster-dns cluster-domain service-node-port-range datastore-endpoint egress-selector-mode "
	)
	var all []rancherapi.Release
	for _, number := range []string{"v1.29.9", "v1.30.5", "v1.31.1"} {
		features := map[string]string{"encryption-key-rotation": "2.0.0"}
		all = append(all, rancherapi.Release{
			Version: number + "+rke2r1", FeatureVersions: features, ServerArgs: args(lists+"cni", booleans, texts),
			AgentArgs: args("kubelet-arg kube-proxy-arg kube-apiserver-extra-mount kube-apiserver-extra-env",
				"protect-kernel-defaults selinux debug",
				"profile cloud-provider-name cloud-provider-config audit-policy-file system-default-registry resolv-conf "+
					"control-plane-resource-requests"),
		}, rancherapi.Release{
			Version: number + "+k3s1", FeatureVersions: features,
			ServerArgs: args(lists, booleans+"secrets-encryption disable-network-policy", texts+"flannel-backend"),
			AgentArgs: args("kubelet-arg kube-proxy-arg", "protect-kernel-defaults selinux debug docker",
				"system-default-registry resolv-conf flannel-iface"),
		})
	}
	return all
}

func noContent() reply { return reply{status: http.StatusNoContent} }
