package rancherapi

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/tree"
)

const machineConfigAPIVersion = "rke-machine-config.cattle.io/v1"

// MachineConfig describes the machines of a pool to a node driver. For a driver
// without a type in this package, fill in Kind and Fields yourself.
type MachineConfig struct {
	// Kind is the driver's name and "Config", as in Amazonec2Config.
	Kind string
	metav1.ObjectMeta
	// Fields holds strings, booleans and lists of strings. One that is left out
	// keeps its live value; "" clears it.
	Fields Values
}

// DriverConfig is the set of drivers that have a type.
type DriverConfig interface {
	Amazonec2Config | AzureConfig | DigitaloceanConfig | HarvesterConfig |
		LinodeConfig | OpenstackConfig | VmwarevsphereConfig
}

var driverConfigs = []reflect.Type{
	reflect.TypeFor[Amazonec2Config](), reflect.TypeFor[AzureConfig](), reflect.TypeFor[DigitaloceanConfig](),
	reflect.TypeFor[HarvesterConfig](), reflect.TypeFor[LinodeConfig](), reflect.TypeFor[OpenstackConfig](),
	reflect.TypeFor[VmwarevsphereConfig](),
}

// NewMachineConfig returns a config in [DefaultNamespace] with the fields that
// are set.
func NewMachineConfig[T DriverConfig](name string, fields T) MachineConfig {
	return MachineConfig{Kind: reflect.TypeFor[T]().Name(), Fields: tree.Fields(fields),
		ObjectMeta: metav1.ObjectMeta{Namespace: DefaultNamespace, Name: name}}
}

// Ref returns what a pool's MachineConfigRef takes.
func (m MachineConfig) Ref() corev1.ObjectReference {
	return corev1.ObjectReference{Kind: m.Kind, Name: m.Name}
}

// MarshalJSON writes Rancher's form, which has the fields at the top level.
func (m MachineConfig) MarshalJSON() ([]byte, error) {
	object := tree.Map{}
	maps.Copy(object, m.Fields)
	object["apiVersion"], object["kind"], object["metadata"] = machineConfigAPIVersion, m.Kind, m.ObjectMeta
	return json.Marshal(object)
}

// UnmarshalJSON reads Rancher's form, from its Kubernetes API or from /v1.
func (m *MachineConfig) UnmarshalJSON(data []byte) error {
	var head metav1.PartialObjectMetadata
	var fields Values
	if err := cmp.Or(json.Unmarshal(data, &head), json.Unmarshal(data, &fields)); err != nil {
		return err
	}
	dropEnvelope(fields)
	delete(fields, "metadata")
	*m = MachineConfig{Kind: head.Kind, ObjectMeta: head.ObjectMeta, Fields: fields}
	return nil
}

func (m MachineConfig) namespace() string { return cmp.Or(m.Namespace, DefaultNamespace) }

func (m MachineConfig) object() string { return daytwo.ObjectName(m.Kind, m.namespace(), m.Name) }

// driverDefaults returns the fields of a kind, or nil if it has no type here.
func driverDefaults(kind string) tree.Map {
	if driver, ok := find(driverConfigs, func(t reflect.Type) bool { return t.Name() == kind }); ok {
		return tree.Defaults(driver)
	}
	return nil
}

// spellKind mends the letter case of a kind. Rancher capitalises the first
// letter of a driver's name and no other.
func spellKind(kind string) string {
	driver, ok := strings.CutSuffix(strings.ToLower(kind), "config")
	if !ok || driver == "" {
		return kind
	}
	return strings.ToUpper(driver[:1]) + driver[1:] + "Config"
}

// usesDriver reports whether the pool refers to a [MachineConfig], and not to a
// template of a Cluster API infrastructure provider.
func (p MachinePool) usesDriver() bool {
	return cmp.Or(p.MachineConfigRef.APIVersion, machineConfigAPIVersion) == machineConfigAPIVersion
}

// configObject names the pool's machine config.
func (c Cluster) configObject(p MachinePool) string {
	return daytwo.ObjectName(p.MachineConfigRef.Kind, c.Key().Namespace, p.MachineConfigRef.Name)
}
