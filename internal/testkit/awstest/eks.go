package awstest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

// eksRequest holds the fields of every request that is looked into.
type eksRequest struct {
	*http.Request
	Tags                                  map[string]string
	AddonName, AddonVersion, PrincipalArn string
	NodegroupName                         string
	IdentityProviderConfig                struct{ Name string }
	ScalingConfig                         *struct{ MinSize, MaxSize, DesiredSize *int32 }
	Taints                                struct{ AddOrUpdateTaints, RemoveTaints []wireTaint }
}

type wireTaint struct {
	Key, Effect string
	Value       *string
}

// eksRoute answers with an object, with an error code, or with nil for "not found".
type eksRoute struct {
	action string
	server *Server
	serve  func(eksRequest) any
}

func (route eksRoute) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := eksRequest{}
	_ = json.Unmarshal(body, &request) // most requests have no body
	request.Request = r
	var reply any
	if name := r.PathValue("cluster"); name == "" || name == route.server.state.Cluster.Name {
		reply = route.serve(request)
	}
	switch reply := reply.(type) {
	case nil:
		refuse(w, "eks:", http.StatusNotFound, "ResourceNotFoundException")
	case string:
		refuse(w, "eks:", http.StatusBadRequest, reply)
	default:
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (s *Server) eksHandler() *http.ServeMux {
	mux := http.NewServeMux()
	on := func(action, method, path string, serve func(eksRequest) any) {
		mux.Handle(method+" "+strings.Replace(path, "~", "/clusters/{cluster}", 1), eksRoute{action, s, serve})
	}
	// These are recorded and accepted, and change nothing.
	accept := func(eksRequest) any { return object{"update": object{"id": "1", "status": "InProgress"}} }
	slow := func(r eksRequest) any { s.updating = true; return accept(r) }
	on("UpdateClusterConfig", "POST", "~/update-config", slow)
	on("UpdateClusterVersion", "POST", "~/updates", slow)
	on("AssociateEncryptionConfig", "POST", "~/encryption-config/associate", slow)
	on("UpdateAddon", "POST", "~/addons/{name}/update", accept)
	on("UpdateNodegroupVersion", "POST", "~/node-groups/{name}/update-version", accept)
	on("AssociateIdentityProviderConfig", "POST", "~/identity-provider-configs/associate", accept)
	on("DisassociateIdentityProviderConfig", "POST", "~/identity-provider-configs/disassociate", accept)
	on("UpdateAccessEntry", "POST", "~/access-entries/{name}", accept)
	on("AssociateAccessPolicy", "POST", "~/access-entries/{name}/access-policies", accept)
	on("DisassociateAccessPolicy", "DELETE", "~/access-entries/{name}/access-policies/{policy}", accept)
	// These are recorded and refused, which ends the caller's pass.
	for action, route := range map[string]string{
		"CreateCluster": "POST /clusters", "CreateNodegroup": "POST ~/node-groups", "DeleteCluster": "DELETE ~",
	} {
		method, path, _ := strings.Cut(route, " ")
		on(action, method, path, func(eksRequest) any { return "InvalidRequestException" })
	}
	on("DescribeCluster", "GET", "~", s.describeCluster)
	on("TagResource", "POST", "/tags/{arn}", s.tagResource)
	on("UntagResource", "DELETE", "/tags/{arn}", func(r eksRequest) any {
		if group := lookup(s.state.NodeGroups, func(g capa.NodeGroup) bool { return g.ARN == r.PathValue("arn") }); group != nil {
			maps.DeleteFunc(group.Tags, func(key, _ string) bool { return slices.Contains(r.URL.Query()["tagKeys"], key) })
		}
		return object{}
	})
	on("DescribeUpdate", "GET", "~/updates/{id}", func(eksRequest) any { return object{"update": object{"status": "Successful"}} })
	s.addonRoutes(on)
	s.accessRoutes(on)
	s.nodeGroupRoutes(on)
	return mux
}

type router = func(action, method, path string, serve func(eksRequest) any)

func list[T, Item any](s *Server, r eksRequest, key string, items []T, item func(T) Item) any {
	items, next := page(items, r.URL.Query().Get("nextToken"), s.PageSize)
	return object{key: mapped(items, item), "nextToken": next}.present()
}

func describe[T any](key string, item *T, encode func(T) object) any {
	if item == nil {
		return nil
	}
	return object{key: encode(*item)}
}

// forward passes a request on to moto and returns its reply.
func (s *Server) forward(r eksRequest) []byte {
	reply := httptest.NewRecorder()
	s.backend.ServeHTTP(reply, r.Request)
	return reply.Body.Bytes()
}

func (s *Server) describeCluster(r eksRequest) any {
	cluster := s.clusterJSON()
	if s.moto != "" {
		var reply struct{ Cluster object }
		if json.Unmarshal(s.forward(r), &reply) != nil || reply.Cluster == nil {
			return nil
		}
		for _, key := range []string{"name", "arn", "status", "version", "roleArn", "tags"} {
			cluster[key] = reply.Cluster[key] // what moto keeps faithfully
		}
	}
	if s.updating {
		cluster["status"], s.updating = "UPDATING", false
	}
	return object{"cluster": cluster}
}

func (s *Server) tagResource(r eksRequest) any {
	arn := r.PathValue("arn")
	if s.moto != "" && arn == s.state.Cluster.ARN {
		s.forward(r)
	}
	for key, value := range r.Tags {
		s.setTag(arn, key, value)
	}
	return object{}
}

func (s *Server) addonRoutes(on router) {
	named := func(r eksRequest) func(capa.Addon) bool {
		return func(a capa.Addon) bool { return a.Name == r.PathValue("name") }
	}
	on("ListAddons", "GET", "~/addons", func(r eksRequest) any {
		return list(s, r, "addons", s.state.Addons, func(a capa.Addon) string { return a.Name })
	})
	on("DescribeAddon", "GET", "~/addons/{name}", func(r eksRequest) any {
		return describe("addon", lookup(s.state.Addons, named(r)), addonJSON)
	})
	on("CreateAddon", "POST", "~/addons", func(r eksRequest) any {
		addon := sample.Addon(s.state.Cluster.Name, r.AddonName, r.AddonVersion)
		s.state.Addons = append(s.state.Addons, addon)
		return describe("addon", &addon, addonJSON)
	})
	on("DeleteAddon", "DELETE", "~/addons/{name}", func(r eksRequest) any {
		s.state.Addons = slices.DeleteFunc(s.state.Addons, named(r))
		return object{}
	})
}

func (s *Server) accessRoutes(on router) {
	entry := func(principal string) *capa.AccessEntry {
		return lookup(s.state.AccessEntries, func(e capa.AccessEntry) bool { return e.PrincipalARN == principal })
	}
	on("ListAccessEntries", "GET", "~/access-entries", func(r eksRequest) any {
		if s.state.Cluster.AuthenticationMode == "CONFIG_MAP" {
			return "InvalidRequestException"
		}
		return list(s, r, "accessEntries", s.state.AccessEntries, func(e capa.AccessEntry) string { return e.PrincipalARN })
	})
	on("DescribeAccessEntry", "GET", "~/access-entries/{name}", func(r eksRequest) any {
		return describe("accessEntry", entry(r.PathValue("name")), accessEntryJSON)
	})
	on("ListAssociatedAccessPolicies", "GET", "~/access-entries/{name}/access-policies", func(r eksRequest) any {
		return list(s, r, "associatedAccessPolicies", entry(r.PathValue("name")).PolicyARNs,
			func(arn string) object {
				scope := map[bool]string{true: "namespace", false: "cluster"}[slices.Contains(entry(r.PathValue("name")).Namespaced, arn)]
				return object{"policyArn": arn, "accessScope": object{"type": scope}}
			})
	})
	on("CreateAccessEntry", "POST", "~/access-entries", func(r eksRequest) any {
		if entry(r.PrincipalArn) != nil {
			return "ResourceInUseException"
		}
		s.state.AccessEntries = append(s.state.AccessEntries, capa.AccessEntry{PrincipalARN: r.PrincipalArn, Type: "STANDARD", Tags: r.Tags})
		return object{}
	})
	on("DeleteAccessEntry", "DELETE", "~/access-entries/{name}", func(r eksRequest) any {
		s.state.AccessEntries = slices.DeleteFunc(s.state.AccessEntries,
			func(e capa.AccessEntry) bool { return e.PrincipalARN == r.PathValue("name") })
		return object{}
	})
	on("ListIdentityProviderConfigs", "GET", "~/identity-provider-configs", func(r eksRequest) any {
		return list(s, r, "identityProviderConfigs", s.state.IdentityProviders,
			func(p capa.IdentityProvider) object { return object{"name": p.Name, "type": "oidc"} })
	})
	on("DescribeIdentityProviderConfig", "POST", "~/identity-provider-configs/describe", func(r eksRequest) any {
		return describe("identityProviderConfig", lookup(s.state.IdentityProviders,
			func(p capa.IdentityProvider) bool { return p.Name == r.IdentityProviderConfig.Name }), s.identityProviderJSON)
	})
	on("ListFargateProfiles", "GET", "~/fargate-profiles", func(r eksRequest) any {
		return list(s, r, "fargateProfileNames", s.state.FargateProfiles, strings.Clone)
	})
	on("ListPodIdentityAssociations", "GET", "~/pod-identity-associations", func(r eksRequest) any {
		return list(s, r, "associations", s.state.PodIdentities, func(pair string) object {
			namespace, account, _ := strings.Cut(pair, "/")
			return object{"namespace": namespace, "serviceAccount": account}
		})
	})
}

// nodeGroupRoutes keeps node groups here even in front of moto, which can
// neither tag them nor tie them to an Auto Scaling group.
func (s *Server) nodeGroupRoutes(on router) {
	named := func(r eksRequest) func(capa.NodeGroup) bool {
		return func(g capa.NodeGroup) bool { return g.Name == r.PathValue("name") }
	}
	on("ListNodegroups", "GET", "~/node-groups", func(r eksRequest) any {
		return list(s, r, "nodegroups", s.state.NodeGroups, func(g capa.NodeGroup) string { return g.Name })
	})
	on("DescribeNodegroup", "GET", "~/node-groups/{name}", func(r eksRequest) any {
		return describe("nodegroup", lookup(s.state.NodeGroups, named(r)), nodeGroupJSON)
	})
	on("UpdateNodegroupConfig", "POST", "~/node-groups/{name}/update-config", func(r eksRequest) any {
		if group := lookup(s.state.NodeGroups, named(r)); group != nil {
			return s.updateNodeGroup(group, r)
		}
		return nil
	})
	on("DeleteNodegroup", "DELETE", "~/node-groups/{name}", func(r eksRequest) any {
		group := lookup(s.state.NodeGroups, named(r))
		if group == nil {
			return nil
		}
		s.autoScale("DeleteAutoScalingGroup", group.AutoScalingGroup, url.Values{"ForceDelete": {"true"}})
		s.state.NodeGroups = slices.DeleteFunc(s.state.NodeGroups, named(r))
		return object{}
	})
}

func (s *Server) updateNodeGroup(group *capa.NodeGroup, r eksRequest) any {
	if scaling := r.ScalingConfig; scaling != nil {
		size, form := group.Size, url.Values{}
		for name, field := range map[string][2]*int32{
			"MinSize": {&size.Min, scaling.MinSize}, "MaxSize": {&size.Max, scaling.MaxSize}, "DesiredCapacity": {&size.Desired, scaling.DesiredSize},
		} {
			if field[1] != nil {
				*field[0] = *field[1]
				form.Set(name, strconv.Itoa(int(*field[1])))
			}
		}
		if size.Max < 1 || size.Min > size.Desired || size.Desired > size.Max {
			return "InvalidParameterException"
		}
		group.Size = size
		s.autoScale("UpdateAutoScalingGroup", group.AutoScalingGroup, form)
	}
	for _, taint := range slices.Concat(r.Taints.RemoveTaints, r.Taints.AddOrUpdateTaints) {
		group.Taints = slices.DeleteFunc(group.Taints, func(t capa.Taint) bool { return t.Key == taint.Key && effects[t.Effect] == taint.Effect })
	}
	for _, taint := range r.Taints.AddOrUpdateTaints {
		for effect := range maps.Keys(effects) {
			if effects[effect] == taint.Effect {
				group.Taints = append(group.Taints, capa.Taint{Key: taint.Key, Value: taint.Value, Effect: effect})
			}
		}
	}
	return object{"update": object{"id": "1", "status": "InProgress"}}
}

// autoScale is EKS acting on a node group's Auto Scaling group.
func (s *Server) autoScale(action, group string, form url.Values) {
	maps.Copy(form, url.Values{"Action": {action}, "Version": {"2011-01-01"}, "AutoScalingGroupName": {group}})
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// moto finds the service and the region in the signature, and checks nothing.
	r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=testing/20250101/"+sample.Region+"/autoscaling/aws4_request")
	s.backend.ServeHTTP(httptest.NewRecorder(), r)
}
