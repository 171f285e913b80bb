package rancherapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

const credentialSuffix = "credentialConfig"

var (
	clusterKind    = schema.GroupKind{Group: "provisioning.cattle.io", Kind: "Cluster"}
	credentialKind = schema.GroupKind{Group: "management.cattle.io", Kind: "CloudCredential"}
	envReference   = regexp.MustCompile(`^\$\{(\w+)\}$`)
)

// DecodeDeclaration reads Clusters and machine configs in Rancher's own YAML, as
// the UI's "Edit as YAML" or kubectl shows them, and credentials in this form:
//
//	apiVersion: management.cattle.io/v3
//	kind: CloudCredential
//	metadata: {name: aws}
//	spec:
//	  amazonec2credentialConfig:
//	    accessKey: ${AWS_ACCESS_KEY_ID}
//	    secretKey: ${AWS_SECRET_ACCESS_KEY}
//
// A secret written out in the file is an error. See [Declaration.WithEnv].
// Objects of other kinds, as a chart renders them beside a cluster, go to Others.
// The error names every file and object that is wrong.
func DecodeDeclaration(files ...daytwo.File) (Declaration, error) {
	objects, err := input.Manifests(files...)
	d, errs, places := Declaration{}, []error{err}, map[string]string{}
	for _, object := range objects {
		read, err := d.decode(object)
		if err == nil && places[read.object()] != "" && meantForUs(object) {
			err = input.Errorf("%s: it is declared twice, first at %s", object.Place, places[read.object()])
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%w (in %s)", err, daytwo.ObjectName(object.Kind, object.Namespace, object.Name)))
			continue
		}
		places[read.object()] = object.Place
		if c, isCluster := read.(Cluster); isCluster {
			for _, pool := range c.Pools() {
				places[c.poolObject(pool.Name)] = object.Place
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return Declaration{}, err
	} else if len(files) > 1 {
		d.Places = places
	}
	return d, d.check()
}

func (d *Declaration) decode(object input.Object) (named, error) {
	switch {
	case !meantForUs(object):
		other, err := decodeNamed(object)
		d.Others = append(d.Others, other)
		return other, err
	case object.Name == "":
		return nil, input.Errorf("%s: the %s needs a metadata.name, by which the next run finds it", object.Place, object.Kind)
	case object.Is(clusterKind):
		return decodeInto(&d.Clusters, object, decodeCluster)
	case object.Is(credentialKind):
		return decodeInto(&d.Credentials, object, decodeCredential)
	case isMachineConfig(object):
		return decodeInto(&d.MachineConfigs, object, decodeMachineConfig)
	}
	return nil, input.Errorf("%s: cannot declare a %s of %s; only a %s, a %s and machine configs of %s",
		object.Place, object.Kind, object.APIVersion, clusterKind, credentialKind, machineConfigAPIVersion)
}

// meantForUs also holds for one of our kinds with a mistake in its kind or its group, which
// must not pass for an object that is left alone.
func meantForUs(object input.Object) bool {
	var content struct {
		Spec Values `json:"spec"`
	}
	group, _, _ := strings.Cut(strings.ToLower(object.APIVersion), "/")
	hasField := object.Decode(&content) == nil && slices.ContainsFunc(slices.Collect(maps.Keys(content.Spec)),
		func(key string) bool { return key == "rkeConfig" || strings.HasSuffix(key, credentialSuffix) })
	return hasField || group == clusterKind.Group || strings.HasPrefix(group, "rke-machine-config") || driverDefaults(spellKind(object.Kind)) != nil ||
		strings.EqualFold(object.Kind, clusterKind.Kind) || strings.EqualFold(object.Kind, credentialKind.Kind)
}

// decodeNamed reads nothing of the object's data.
func decodeNamed(object input.Object) (NamedObject, error) {
	named := NamedObject{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
	if !object.Is(schema.GroupKind{Kind: kindSecret}) && !object.Is(schema.GroupKind{Kind: kindConfigMap}) {
		return named, nil
	}
	var head struct {
		Metadata struct {
			Annotations Authorized `json:"annotations"`
		} `json:"metadata"`
		Type corev1.SecretType `json:"type"`
		// SteveType is where /v1 moves it.
		SteveType corev1.SecretType `json:"_type"`
	}
	err := object.Decode(&head)
	named.Namespace, named.Type, named.Authorized = cmp.Or(named.Namespace, DefaultNamespace), cmp.Or(head.SteveType, head.Type), head.Metadata.Annotations
	return named, err
}

func isMachineConfig(object input.Object) bool {
	return strings.EqualFold(object.APIVersion, machineConfigAPIVersion)
}

// decodeInto hands the object to decode without what Rancher and its UI add.
func decodeInto[T named](list *[]T, object input.Object, decode func(input.Object, Values) (T, error)) (named, error) {
	var fields Values
	if err := object.Decode(&fields); err != nil {
		return nil, err
	}
	dropEnvelope(fields)
	value, err := decode(object, fields)
	*list = append(*list, value)
	return value, err
}

func dropEnvelope(object tree.Map) {
	for _, key := range []string{"apiVersion", "kind", "status", "id", "_id", "type", "links", "actions", "__clone"} {
		delete(object, key)
	}
	for _, key := range []string{"fields", "state", "relationships"} {
		delete(tree.Get[tree.Map](object, "metadata"), key)
	}
}

func decodeStrict(object input.Object, value, target any) (err error) {
	if object.JSON, err = json.Marshal(value); err != nil {
		return err
	}
	return object.DecodeStrict(target)
}

func decodeCluster(object input.Object, fields Values) (c Cluster, err error) {
	if fields["spec"] == nil {
		return c, input.Errorf("%s: the Cluster has no spec; is the file cut short or wrongly indented?", object.Place)
	}
	// The UI's YAML has an empty entry here, a level above where it belongs.
	spec := tree.Get[tree.Map](fields["spec"])
	if reflect.DeepEqual(spec["machineSelectorConfig"], []any{tree.Map{"config": tree.Map{}}}) {
		delete(spec, "machineSelectorConfig")
	}
	// Rancher's example chart has a field from before 2.6, which the API server prunes. Its value is the default.
	if config := tree.Get[tree.Map](spec, "rkeConfig"); reflect.DeepEqual(config["controlPlaneConfig"], tree.Map{"cni": "calico"}) {
		delete(config, "controlPlaneConfig")
	}
	err = decodeStrict(object, fields, &c)
	return c, err
}

func decodeMachineConfig(object input.Object, fields Values) (MachineConfig, error) {
	var head metav1.PartialObjectMetadata
	err := decodeStrict(object, Values{"metadata": fields["metadata"]}, &head)
	delete(fields, "metadata")
	if _, nested := fields["spec"]; nested {
		err = input.Errorf("%s: a machine config has no spec; put its fields at the top level", object.Place)
	}
	return MachineConfig{Kind: spellKind(object.Kind), ObjectMeta: head.ObjectMeta, Fields: fields}, err
}

func decodeCredential(object input.Object, fields Values) (CloudCredential, error) {
	var file struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Spec Values `json:"spec"`
	}
	if err := decodeStrict(object, fields, &file); err != nil {
		return CloudCredential{}, err
	}
	c := CloudCredential{Name: object.Name, Description: tree.Get[string](file.Spec["description"]),
		Fields: map[string]string{}, Env: map[string]string{}}
	delete(file.Spec, "description")
	key := cmp.Or(slices.Collect(maps.Keys(file.Spec))...)
	driver, isConfig := strings.CutSuffix(strings.ToLower(key), strings.ToLower(credentialSuffix))
	values, isMap := file.Spec[key].(tree.Map)
	if len(file.Spec) != 1 || !isConfig || !isMap {
		return c, input.Errorf("%s: spec takes a description and one DRIVER%s, but has %q",
			object.Place, credentialSuffix, slices.Sorted(maps.Keys(file.Spec)))
	}
	c.Driver = driver
	known := credentialFields(driver)
	for _, field := range slices.Sorted(maps.Keys(values)) {
		value, isText := numbersAsText(values[field]).(string)
		switch reference := envReference.FindStringSubmatch(value); {
		case known != nil && !slices.Contains(known, field):
			return c, input.Errorf("%s: unknown field %q; %s has %s", object.Place, field, key, strings.Join(known, ", "))
		case reference != nil:
			c.Env[field] = reference[1]
		case rke.IsSecretField(field):
			return c, input.Errorf("%s: %s is a secret; write ${VARIABLE} and set that in the environment", object.Place, field)
		case !isText:
			return c, input.Errorf("%s: %s takes text; put it in quotes", object.Place, field)
		default:
			c.Fields[field] = value
		}
	}
	return c, nil
}
