package ranchertest

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// Each field of a spec and of an rkeConfig, with the first version that has it.
// Pruning goes no deeper.
var (
	specFields = map[string]string{
		"kubernetesVersion": "2.6", "cloudCredentialSecretName": "2.6", "rkeConfig": "2.6", "localClusterAuthEndpoint": "2.6",
		"enableNetworkPolicy": "2.6", "defaultClusterRoleForProjectMembers": "2.6", "agentEnvVars": "2.6", "clusterAPIConfig": "2.6",
		"redeploySystemAgentGeneration": "2.6", "defaultPodSecurityPolicyTemplateName": "2.6", admissionTemplate: "2.7.2",
		"clusterAgentDeploymentCustomization": "2.7.5", "fleetAgentDeploymentCustomization": "2.7.5",
		"webhookDeploymentCustomization": "2.15",
	}
	rkeFields = map[string]string{
		"machineGlobalConfig": "2.6", "machineSelectorConfig": "2.6", "chartValues": "2.6", "additionalManifest": "2.6",
		"registries": "2.6", "etcd": "2.6", "upgradeStrategy": "2.6", "machinePools": "2.6", "infrastructureRef": "2.6",
		"provisionGeneration": "2.6.3", "etcdSnapshotCreate": "2.6", "etcdSnapshotRestore": "2.6", "rotateCertificates": "2.6.4",
		"rotateEncryptionKeys": "2.6.4", "machineSelectorFiles": "2.7.2", "machinePoolDefaults": "2.7.5",
		"networking": "2.8", "dataDirectories": "2.9",
	}
	reservedName = regexp.MustCompile(`^(.|.{64,}|local|c-[a-z0-9]{5}|.*\..*)$`)
)

const admissionTemplate = "defaultPodSecurityAdmissionConfigurationTemplateName"

// admit prunes, defaults, mutates and validates the body.
func (s *Server) admit(c call, r ref, old tree.Map, dryRun bool) reply {
	var head metav1.PartialObjectMetadata
	err := tree.Into(c.body, &head)
	problems := validation.IsDNS1123Subdomain(r.name)
	for _, value := range head.Labels {
		problems = append(problems, validation.IsValidLabelValue(value)...)
	}
	if err != nil || len(problems) > 0 {
		return r.fail(http.StatusUnprocessableEntity, "Invalid", "is invalid: metadata: "+strings.Join(problems, "; "))
	}
	if old == nil && (!dryRun || s.since("2.15.1")) {
		at(c.body, "metadata", "annotations")[creator] = c.user
	}
	answer, unknown := ok(nil), []string(nil)
	switch {
	case r.resource == clusters:
		c.body["apiVersion"], c.body["kind"] = r.group()+"/v1", "Cluster"
		unknown = slices.Concat(s.prune(c.body, old, specFields, "spec"), s.prune(c.body, old, rkeFields, "spec", "rkeConfig"))
		answer = s.admitCluster(c, r, old, dryRun)
	case r.group() == configGroup:
		answer, unknown = admitConfig(c.body, r)
	}
	for _, field := range unknown {
		if c.URL.Query().Get("fieldValidation") == "Strict" {
			return fail(http.StatusBadRequest, "BadRequest", "strict decoding error: unknown field %q", field)
		}
		answer.header = http.Header{"Warning": append(answer.header["Warning"], fmt.Sprintf("299 - %q",
			fmt.Sprintf("unknown field %q", field)))}
	}
	return answer
}

// prune spares what [Server.Put] stored, which stands for a newer schema.
func (s *Server) prune(object, old tree.Map, known map[string]string, path ...string) (unknown []string) {
	fields := tree.Get[tree.Map](object, path...)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if since := known[field]; (since == "" || !s.since(since)) && tree.Get[tree.Map](old, path...)[field] == nil {
			delete(fields, field)
			unknown = append(unknown, strings.Join(path, ".")+"."+field)
		}
	}
	return unknown
}

func (s *Server) admitCluster(c call, r ref, old tree.Map, dryRun bool) reply {
	const webhook = `webhook "rancher.cattle.io.clusters.provisioning.cattle.io"`
	deny := func(status int, code, message string) reply {
		return fail(status, code, "admission %s denied the request: %s", webhook, message)
	}
	var now, was rancherapi.Cluster
	args, hasArgs := tree.Lookup(c.body, "spec", "rkeConfig", "machineGlobalConfig", "kube-apiserver-arg")
	if tree.Into(c.body, &now) != nil || tree.Into(old, &was) != nil || s.since("2.13") && hasArgs &&
		reflect.DeepEqual(args, []any{}) {
		return reply{status: http.StatusInternalServerError, body: failure{"InternalError",
			fmt.Sprintf("Internal error occurred: failed calling %s: an error on the server (%q)", webhook, c.data), tree.Map{}}}
	}
	owner, credential, ace := now.Annotations[creator], now.Spec.CloudCredentialSecretName, now.Spec.LocalClusterAuthEndpoint
	switch {
	case old == nil && reservedName.MatchString(r.name):
		return deny(http.StatusUnprocessableEntity, "Invalid", "cluster name must be between 2 and 63 characters and not reserved")
	case old == nil && owner != c.user || old != nil && owner != "" && owner != was.Annotations[creator]:
		return deny(http.StatusUnprocessableEntity, "Invalid", "creatorID annotation does not match user")
	case ace.Enabled && ace.CACerts != "" && ace.FQDN == "":
		return deny(http.StatusUnprocessableEntity, "Invalid", "CACerts defined but FQDN is not defined")
	case credential != "" && credential != was.Spec.CloudCredentialSecretName && !s.may(c.user, ref{credentials, "", credential}):
		return deny(http.StatusUnauthorized, "Unauthorized", "Unauthorized")
	case old != nil && s.since("2.13") && (now.Spec.RKEConfig == nil) != (was.Spec.RKEConfig == nil):
		return deny(http.StatusBadRequest, "BadRequest", "RKEConfig cannot be added or removed after cluster creation")
	case now.Spec.RKEConfig == nil:
		return ok(nil)
	case was.Spec.RKEConfig != nil && now.Spec.RKEConfig.DataDirectories != was.Spec.RKEConfig.DataDirectories:
		return deny(http.StatusBadRequest, "BadRequest", "a data directory cannot be changed after cluster creation")
	}
	rke := at(c.body, "spec", "rkeConfig")
	for i, pool := range now.Pools() {
		j := slices.IndexFunc(was.Pools(), func(p rancherapi.MachinePool) bool { return p.Name == pool.Name })
		if j >= 0 && pool.DynamicSchemaSpec == "" && was.Pools()[j].DynamicSchemaSpec != "" && s.since("2.9") {
			rke["machinePools"].([]any)[i].(tree.Map)["dynamicSchemaSpec"] = was.Pools()[j].DynamicSchemaSpec
		}
	}
	if !dryRun && s.since("2.7.2") {
		s.applyAdmissionTemplate(now, rke)
	}
	return ok(nil)
}

// applyAdmissionTemplate adds or removes the argument and the file of a pod
// security admission template.
func (s *Server) applyAdmissionTemplate(c rancherapi.Cluster, config tree.Map) {
	const key = "kube-apiserver-arg"
	path, secret := "/etc/rancher/"+rke.Distribution(c.Spec.KubernetesVersion)+"/config/rancher-psact.yaml", c.Name+"-admission-configuration-psact"
	arg, args := "admission-control-config-file="+path, tree.Get[[]any](config, "machineGlobalConfig", key)
	if text := tree.Get[string](config, "machineGlobalConfig", key); text != "" {
		args = []any{text}
	}
	args = slices.DeleteFunc(args, func(a any) bool { return a == arg })
	files := slices.DeleteFunc(tree.Get[[]any](config, "machineSelectorFiles"), func(f any) bool {
		return tree.Get[string](f, "fileSources", "[0]", "secret", "name") == secret
	})
	if c.Spec.PodSecurityAdmissionTemplate != "" {
		args = append([]any{arg}, args...)
		files = append(files, tree.Map{
			"machineLabelSelector": tree.Map{"matchLabels": tree.Map{"rke.cattle.io/control-plane-role": "true"}},
			"fileSources": []any{tree.Map{"configMap": tree.Map{"name": ""}, "secret": tree.Map{"name": secret,
				"items": []any{tree.Map{"key": "admission-config-psact", "path": path, "hash": c.Spec.PodSecurityAdmissionTemplate}}}}},
		})
		if !s.since("2.11.3") {
			args = throughMap(args)
		}
	}
	if delete(config, "machineSelectorFiles"); len(files) > 0 {
		config["machineSelectorFiles"] = files
	}
	if delete(tree.Get[tree.Map](config, "machineGlobalConfig"), key); len(args) > 0 {
		at(config, "machineGlobalConfig")[key] = args
	}
}

// throughMap does what older webhooks did by keeping arguments in a map: it
// changes their order, and leaves the last of each flag that has a value.
func throughMap(args []any) (kept []any) {
	seen := map[string]bool{}
	for _, arg := range slices.Backward(args) {
		if flag, _, valued := strings.Cut(tree.Get[string](arg), "="); valued && !seen[flag] {
			kept, seen[flag] = append(kept, arg), true
		}
	}
	return kept
}

func admitConfig(object tree.Map, r ref) (answer reply, unknown []string) {
	driver := driverTypes[strings.TrimSuffix(r.resource, "configs")]
	defaults := tree.Defaults(driver)
	object["apiVersion"], object["kind"] = configGroup+"/v1", driver.Name()
	for _, field := range slices.Sorted(maps.Keys(object)) {
		switch standard, known := defaults[field]; {
		case field == "apiVersion" || field == "kind" || field == "metadata":
		case !known:
			delete(object, field)
			unknown = append(unknown, field)
		case reflect.TypeOf(object[field]) != reflect.TypeOf(standard):
			return r.fail(http.StatusUnprocessableEntity, "Invalid",
				fmt.Sprintf("is invalid: %s must be of type %T", field, standard)), nil
		}
	}
	for field, standard := range defaults {
		if object[field] == nil && !reflect.DeepEqual(standard, []any{}) {
			object[field] = standard
		}
	}
	return ok(nil), unknown
}
