package rancherapi_test

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
)

// scribble changes every text and map that a value reaches.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		scribble(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				scribble(value)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
		v.Clear()
	case reflect.Map:
		for _, item := range v.Seq2() {
			scribble(item)
		}
		v.Clear()
	default:
		if v.CanSet() {
			v.SetZero()
		}
	}
}

func TestADeepCopySharesNothing(t *testing.T) {
	d, err := rancherapi.DecodeDeclaration(testkit.File(t, "testdata/every-field.yaml"))
	testkit.NoError(t, err)
	config := rancherapi.NewMachineConfig("a", rancherapi.Amazonec2Config{OpenPort: []string{"80"}, Monitoring: new(false)})
	testkit.Equal(t, config.Fields, rancherapi.Values{"openPort": []any{"80"}, "monitoring": false})
	for _, object := range []runtime.Object{&d.Clusters[0], &config, &rancherapi.ClusterList{Items: d.Clusters}} {
		before, copied := testkit.JSON(t, object), object.DeepCopyObject()
		testkit.Equal(t, testkit.JSON(t, copied), before)
		scribble(reflect.ValueOf(copied))
		testkit.Equal(t, testkit.JSON(t, object), before)
	}
}

func TestAClusterPassesThroughAScheme(t *testing.T) {
	scheme := runtime.NewScheme()
	testkit.NoError(t, rancherapi.AddToScheme(scheme))
	cluster := &declare(t, "").Clusters[0]
	decoded, kind, err := serializer.NewCodecFactory(scheme).UniversalDeserializer().Decode([]byte(testkit.JSON(t, cluster)), nil, nil)
	testkit.NoError(t, err)
	testkit.Equal(t, kind.String(), "provisioning.cattle.io/v1, Kind=Cluster")
	testkit.Equal[runtime.Object](t, decoded, cluster)
}

func TestAValueThatIsNoJSONIsAnErrorOnEitherSide(t *testing.T) {
	bad := rancherapi.Values{"chart": make(chan int)}
	for _, spoil := range []func(rancherapi.Snapshot, rancherapi.Declaration){
		func(_ rancherapi.Snapshot, d rancherapi.Declaration) { d.Clusters[0].Spec.RKEConfig.ChartValues = bad },
		func(_ rancherapi.Snapshot, d rancherapi.Declaration) { d.MachineConfigs[0].Fields = bad },
		func(s rancherapi.Snapshot, _ rancherapi.Declaration) { s.Clusters[0].Spec.RKEConfig.ChartValues = bad },
		func(s rancherapi.Snapshot, _ rancherapi.Declaration) { s.MachineConfigs[0].Fields = bad },
	} {
		s, d := live(t, ""), declare(t, "")
		spoil(s, d)
		_, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
		invalid(t, err, "chan int")
	}
}

func TestAKeyThatReadsLikeAPathHasTheImpactOfItsPlace(t *testing.T) {
	for edits, want := range map[string]daytwo.Disruption{
		`rke: {chartValues: {machinePoolDefaults: {a: b}}}`:                   daytwo.NoDisruption,
		`rke: {registries: {mirrors: {machineSelectorFiles: {}}}}`:            daytwo.Restart,
		`cluster: {metadata: {labels: {rke.cattle.io/init-node-machine: a}}}`: daytwo.NoDisruption,
		`workers: {labels: null}`:                                             daytwo.Restart,
	} {
		s := live(t, "")
		if strings.Contains(edits, "chartValues") {
			s.RancherVersion = "v2.7.9"
		}
		testkit.Equal(t, plan(t, s, declare(t, edits)).Steps[0].Disruption, want)
	}
}
