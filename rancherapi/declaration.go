package rancherapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/terminal"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// Hidden stands in for a secret, or for the secret part of a text, in plans, snapshots
// and exports. In a declaration it means "keep the live value".
const Hidden = secret.Hidden

// Declaration is what should exist: any number of clusters, and the machine
// configs and credentials that they need. What it leaves out is deleted only by Prune.
type Declaration struct {
	Credentials    []CloudCredential `json:"credentials,omitempty"`
	MachineConfigs []MachineConfig   `json:"machineConfigs,omitempty"`
	Clusters       []Cluster         `json:"clusters,omitempty"`
	// Others are the objects of other kinds that the files hold. A plan lists them, and leaves them alone.
	Others []NamedObject `json:"others,omitempty"`
	// Prune is a label selector. Clusters that match it and are not declared are deleted, each as
	// the risk [CodeDeletesCluster], in the namespaces in which some cluster is declared.
	Prune string `json:"prune,omitempty"`
	// Places holds "FILE:LINE" by object, for a declaration that was read from several files.
	Places map[string]string `json:"-"`
}

// WithEnv returns a copy whose credentials have the secrets that their Env
// names. Pass [os.Getenv]. An unset variable leaves its secret out.
func (d Declaration) WithEnv(getenv func(string) string) Declaration {
	d.Credentials = slices.Clone(d.Credentials)
	for i, c := range d.Credentials {
		secrets := Secrets{}
		for field, variable := range c.Env {
			if value := getenv(variable); value != "" {
				secrets[field] = value
			}
		}
		maps.Copy(secrets, c.Secrets)
		d.Credentials[i].Secrets = secrets
	}
	return d
}

// YAML returns the declaration as [DecodeDeclaration] reads it. A credential's
// Secrets are left out.
func (d Declaration) YAML() ([]byte, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	var objects []any
	for _, c := range d.Credentials {
		fields := map[string]string{}
		maps.Copy(fields, c.Fields)
		for field, variable := range c.Env {
			fields[field] = "${" + variable + "}"
		}
		spec := tree.Map{c.Driver + credentialSuffix: fields}
		if c.Description != "" {
			spec["description"] = c.Description
		}
		objects = append(objects, tree.Map{"apiVersion": credentialKind.Group + "/v3", "kind": credentialKind.Kind,
			"metadata": tree.Map{"name": c.Name}, "spec": spec})
	}
	for _, m := range d.MachineConfigs {
		objects = append(objects, m)
	}
	for _, c := range d.Clusters {
		objects = append(objects, c)
	}
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		data, err := json.Marshal(object)
		if err != nil {
			return nil, input.Errorf("the declaration is not JSON: %w", err)
		}
		if documents[i], err = yaml.JSONToYAML(terminal.JSON(data)); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// check refuses what cannot even be planned.
func (d Declaration) check() error {
	seen := sets.New[string]()
	once := func(object string, parts ...string) error {
		if slices.Contains(parts, "") {
			return input.Errorf("%s lacks a name, a kind or a driver", object)
		} else if seen.Has(object) {
			return input.Errorf("%s is declared twice", object)
		}
		seen.Insert(object)
		return nil
	}
	var err error
	for _, c := range d.Credentials {
		err = cmp.Or(err, once(c.object(), c.Name, c.Driver))
		if field, misplaced := find(slices.Sorted(maps.Keys(c.Fields)), rke.IsSecretField); misplaced {
			return input.Errorf("%s: %s belongs in Secrets, not in Fields", c.object(), field)
		} else if slices.ContainsFunc(slices.Collect(maps.Values(with(c.Fields, c.Secrets))), func(v string) bool { return strings.Contains(v, Hidden) }) {
			return input.Errorf("%s holds %s; put the value in its place, or leave the field out to keep it", c.object(), Hidden)
		} else if c.Name != strings.TrimSpace(c.Name) {
			return input.Errorf("the name of the credential %q begins or ends with a space", c.Name)
		}
	}
	for _, m := range d.MachineConfigs {
		err = cmp.Or(err, once(m.object(), m.Name, m.Kind))
	}
	for _, c := range d.Clusters {
		err = cmp.Or(err, once(c.object(), c.Name))
	}
	if len(seen) == 0 && len(d.Others) > 0 && err == nil {
		return input.Errorf("the declaration has no cluster, machine config or cloud credential, only objects such as %s", d.Others[0].object())
	} else if len(seen) == 0 && err == nil {
		return input.Errorf("the declaration is empty")
	}
	return err
}

// normalised returns a sorted deep copy with namespaces filled in, and with
// the values of credentials and machine configs as Rancher stores them.
func (d Declaration) normalised() (Declaration, error) {
	n, err := canonical(d)
	if err = cmp.Or(err, d.check()); err != nil {
		return n, err
	}
	n.Credentials = slices.Clone(d.Credentials) // JSON leaves their secrets out
	for i, c := range n.Credentials {
		c.Description, c.Fields, c.Secrets = strings.TrimSpace(c.Description), trimmed(c.Fields), trimmed(c.Secrets)
		n.Credentials[i] = c
	}
	for i, c := range n.Clusters {
		n.Clusters[i].Namespace = c.Key().Namespace
		for j, pool := range c.Pools() {
			if pool.usesDriver() {
				c.Pools()[j].MachineConfigRef.Kind = spellKind(pool.MachineConfigRef.Kind)
			}
		}
	}
	for i, m := range n.MachineConfigs {
		n.MachineConfigs[i].Namespace, n.MachineConfigs[i].Kind = m.namespace(), spellKind(m.Kind)
		maps.DeleteFunc(m.Fields, func(_ string, value any) bool { return value == nil })
		for field, value := range m.Fields {
			m.Fields[field] = numbersAsText(value)
		}
	}
	slices.SortFunc(n.Credentials, byObject)
	slices.SortFunc(n.MachineConfigs, byObject)
	slices.SortFunc(n.Clusters, byObject)
	return n, nil
}

func trimmed(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for field, value := range values {
		values[field] = strings.TrimSpace(value)
	}
	return values
}

func numbersAsText(value any) any {
	switch value := value.(type) {
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		for i, item := range value {
			value[i] = numbersAsText(item)
		}
	}
	return value
}

type named interface{ object() string }

func byObject[T named](a, b T) int { return cmp.Compare(a.object(), b.object()) }

func index[T named](items []T) map[string]T {
	byName := make(map[string]T, len(items))
	for _, item := range items {
		byName[item.object()] = item
	}
	return byName
}

// canonical returns a copy in which free-form values have the types of decoded JSON. It is
// the one conversion of what a caller declares: the planner then works on the structs.
func canonical[T any](value T) (copied T, err error) {
	data, err := json.Marshal(value)
	if err == nil {
		if err := input.Bounded("the declaration", data); err != nil {
			return copied, err
		}
		err = utiljson.Unmarshal(data, &copied)
	}
	if err != nil {
		return copied, input.Errorf("the declaration is not JSON: %w", err)
	}
	return copied, nil
}
