package input_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestObjectsInHand(t *testing.T) {
	named := metav1.ObjectMeta{Name: "a"}
	node, loose, looseList := corev1.Node{ObjectMeta: named}, unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	loose.SetName("a")
	looseList.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	looseList.Items = append(looseList.Items, *loose.DeepCopy())
	loose.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Node"))
	for name, c := range map[string]struct {
		object runtime.Object
		want   string
	}{
		"typed":             {&node, "[Node/a] map[]"},
		"unstructured":      {&loose, "[Node/a] map[]"},
		"typed list":        {&corev1.NodeList{Items: []corev1.Node{node}}, "[Node/a] map[Node:true]"},
		"unstructured list": {looseList, "[Node/a] map[Node:true]"},
		"mixed list":        {&corev1.List{Items: []runtime.RawExtension{{Object: &node}}}, "[Node/a] map[]"},
		"Cluster API":       {&clusterv1.Machine{ObjectMeta: named}, "[Machine.cluster.x-k8s.io/a] map[]"},
		"empty list":        {&corev1.PodList{}, "[] map[Pod:true]"},
		"not found":         {&corev1.ConfigMap{}, "[] map[ConfigMap:true]"},
	} {
		t.Run(name, func(t *testing.T) {
			all, listed, err := input.InHand(c.object)
			testkit.NoError(t, err)
			var names []string
			for _, given := range all {
				var decoded corev1.Node
				testkit.NoError(t, given.Decode(&decoded))
				names = append(names, given.Kind.String()+"/"+decoded.Name)
			}
			testkit.Equal(t, fmt.Sprint(names, listed), c.want)
		})
	}
	for want, object := range map[string]runtime.Object{
		"is nil": nil, "empty list": (*corev1.ConfigMap)(nil), "no apiVersion and kind": &metav1.PartialObjectMetadata{ObjectMeta: named},
	} {
		_, _, err := input.InHand(&node, object)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "object 2", want)
	}
}
