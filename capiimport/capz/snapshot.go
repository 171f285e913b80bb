package capz

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/armstate"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
)

// Snapshot is an AKS cluster and what it stands on.
type Snapshot struct {
	Cluster Resource   `json:"cluster"`
	Pools   []Resource `json:"pools"`
	// Networks and Groups are optional. What they lack is reported as unknown.
	Networks []Network `json:"networks,omitempty"`
	Groups   []Group   `json:"groups,omitempty"`
	// Errors says, by its ID in lower case, why a network or group could not be read.
	Errors map[string]string `json:"errors,omitempty"`
}

// Resource is a cluster or an agent pool.
type Resource struct {
	ID string `json:"id"`
	// Body is ARM's JSON with "properties" flattened, less nulls, secrets and a
	// cluster's agentPoolProfiles. It keeps fields that this package does not know.
	Body map[string]any `json:"body"`
}

// Format hides the secrets of fields that this package does not know from package fmt.
func (r Resource) Format(out fmt.State, _ rune) { secret.Format(out, r) }

// Name returns the last part of the ID.
func (r Resource) Name() string { return r.ID[strings.LastIndex(r.ID, "/")+1:] }

// Network is a virtual network.
type Network struct {
	ID       string            `json:"id"`
	Prefixes []string          `json:"prefixes"`
	Tags     map[string]string `json:"tags,omitempty"`
	// Subnets maps the name of each subnet to its first address prefix.
	Subnets map[string]string `json:"subnets"`
	// Addresses is keyed by the name of a subnet, and is optional.
	Addresses map[string]Addresses `json:"addresses,omitempty"`
}

// Addresses counts a subnet's IPv4 addresses, in all its prefixes.
type Addresses struct {
	Usable int `json:"usable"`
	// Used counts its IP configurations, whoever has them.
	Used int `json:"used,omitempty"`
}

// Group is a resource group.
type Group struct {
	ID       string            `json:"id"`
	Location string            `json:"location"`
	Tags     map[string]string `json:"tags,omitempty"`
}

// resourceID is a parsed ARM ID. Kind is in lower case, such as
// "managedclusters/agentpools", and empty for a resource group.
type resourceID struct{ subscription, group, kind, name, child string }

var resourceIDPattern = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/resourcegroups/([^/]+)` +
	`(?:/providers/microsoft\.(?:containerservice|network)/([^/]+)/([^/]+)(?:(/[^/]+)/([^/]+))?)?$`)

func parseID(id string) (resourceID, bool) {
	m := resourceIDPattern.FindStringSubmatch(id)
	if m == nil {
		return resourceID{}, false
	}
	return resourceID{m[1], m[2], strings.ToLower(m[3] + m[5]), m[4], m[6]}, true
}

func (id resourceID) groupID() string {
	return "/subscriptions/" + id.subscription + "/resourceGroups/" + id.group
}

func (id resourceID) networkID() string {
	return id.groupID() + "/providers/Microsoft.Network/virtualNetworks/" + id.name
}

// state is what clusters and pools have in common.
type state struct {
	ProvisioningState string
	PowerState        struct{ Code string }
	Tags              map[string]string
}

func (s state) failed() bool  { return isOneOf(s.ProvisioningState, "Failed", "Canceled") }
func (s state) busy() bool    { return armstate.Busy(s.ProvisioningState) }
func (s state) stopped() bool { return isOneOf(s.PowerState.Code, "Stopped") }

// cluster is a snapshot with the fields that planners reason about decoded.
type cluster struct {
	state
	Location, NodeResourceGroup                 string
	KubernetesVersion, CurrentKubernetesVersion string
	DisableLocalAccounts                        bool
	NetworkProfile                              struct {
		LoadBalancerSku      string
		ServiceCidr, PodCidr string
	}

	id       resourceID
	snapshot Snapshot
	body     object
	pools    []pool
}

var poolName = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)

type pool struct {
	state
	Count, MinCount, MaxCount                       int32
	EnableAutoScaling                               bool
	Mode, Type, VMSize, OSType                      string
	OrchestratorVersion, CurrentOrchestratorVersion string
	VnetSubnetID                                    string
	NodeLabels                                      map[string]string
	NodeTaints                                      []string

	name string
	body object
}

// parse checks a snapshot. Place stands for it in errors.
func (s Snapshot) parse(place string) (*cluster, error) {
	c := &cluster{snapshot: s, body: clusterFields.canonical(s.Cluster.Body).(object)}
	if c.id, _ = parseID(s.Cluster.ID); c.id.kind != "managedclusters" {
		return nil, input.Errorf("%s: %q is not the ID of an AKS cluster", place, s.Cluster.ID)
	}
	for path, renamed := range map[string][2]string{"sku.name": {"Basic", "Base"}, "sku.tier": {"Paid", "Standard"}} {
		if at(c.body, path) == renamed[0] { // as API versions before 2023 put it
			set(c.body, path, renamed[1])
		}
	}
	if err := convert(place, c.body, c); err != nil {
		return nil, err
	}
	if err := require(place, "cluster "+c.id.name, c.body,
		"location", "kubernetesVersion", "nodeResourceGroup", "networkProfile", "provisioningState"); err != nil {
		return nil, err
	}
	for _, resource := range s.Pools {
		p := pool{name: resource.Name(), body: poolFields.canonical(resource.Body).(object)}
		if err := convert(place+": pool "+p.name, p.body, &p); err != nil {
			return nil, err
		}
		required := []string{"mode", "type"}
		if p.Type != "VirtualMachines" { // those list sizes and counts elsewhere
			required = append(required, "count", "vmSize")
		}
		if !poolName.MatchString(p.name) {
			return nil, input.Errorf("%s: %q is not the name of an agent pool", place, p.name)
		}
		if err := require(place, "pool "+p.name, p.body, required...); err != nil {
			return nil, err
		}
		c.pools = append(c.pools, p)
	}
	// AKS Automatic can run the system nodes itself, and provision the others.
	if len(c.pools) == 0 && !isOneOf(text(c.body, "sku.name"), "Automatic") && at(c.body, "hostedSystemProfile.enabled") != true {
		return nil, input.Errorf("%s: cluster %s has no agentPoolProfiles; %s", place, c.id.name, saveHint)
	}
	slices.SortFunc(c.pools, func(a, b pool) int { return cmp.Compare(a.name, b.name) })
	return c, nil
}

func require(place, what string, body object, keys ...string) error {
	for _, key := range keys {
		if body[key] == nil {
			return input.Errorf("%s: %s has no %s; %s", place, what, key, saveHint)
		}
	}
	return nil
}

// convert fills a struct from a tree, or a tree from a struct.
func convert(place string, from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return input.Errorf("%s: %w", place, err)
	}
	return input.Document{Place: place, JSON: data}.Decode(to)
}

func (c *cluster) pool(name string) (pool, bool) {
	i := slices.IndexFunc(c.pools, func(p pool) bool { return strings.EqualFold(p.name, name) })
	if i < 0 {
		return pool{}, false
	}
	return c.pools[i], true
}

func (c *cluster) group(id string) (Group, bool) {
	i := slices.IndexFunc(c.snapshot.Groups, func(g Group) bool { return strings.EqualFold(g.ID, id) })
	if i < 0 {
		return Group{}, false
	}
	return c.snapshot.Groups[i], true
}

func (c *cluster) network(id string) (Network, bool) {
	i := slices.IndexFunc(c.snapshot.Networks, func(n Network) bool { return strings.EqualFold(n.ID, id) })
	if i < 0 {
		return Network{}, false
	}
	return c.snapshot.Networks[i], true
}

func (c *cluster) uid() string    { return text(c.body, "resourceUID") }
func (c *cluster) object() string { return daytwo.ObjectName("ManagedCluster", "", c.id.name) }
func (p pool) object() string     { return daytwo.ObjectName("Pool", "", p.name) }

// The version that was asked for may be an alias such as 1.32, or stale.
func (c *cluster) version() string { return cmp.Or(c.CurrentKubernetesVersion, c.KubernetesVersion) }
func (p pool) version() string     { return cmp.Or(p.CurrentOrchestratorVersion, p.OrchestratorVersion) }
