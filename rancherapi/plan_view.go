package rancherapi

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/tree"
)

// view is a declared object as it is and as it will be, with nothing hidden.
type view struct {
	uid           string
	before, after tree.Map
	// blank holds a machine config's empty fields that matter when it is created.
	blank tree.Map
	// drains says that the write restarts nodes whose drain options are on.
	drains bool
}

// viewOf converts each side once. Comparing, showing and binding all use the result.
func viewOf[T interface{ comparable() (tree.Map, error) }](uid string, live, desired T) (v view, err error) {
	if v.before, err = live.comparable(); err == nil {
		v.after, err = desired.comparable()
	}
	v.uid = uid
	return v, err
}

// comparable returns a tree in which equal meaning is equal form. Pools are
// keyed by name.
func (c Cluster) comparable() (tree.Map, error) {
	c = own(c)
	if args := ownArgs(c); len(args) > 0 {
		c.Spec.RKEConfig.MachineGlobalConfig[apiServerArgs] = args
	}
	view, err := tree.Of(tree.Map{"metadata": comparableMeta(c.ObjectMeta), "spec": c.Spec})
	if rke := tree.Get[tree.Map](view, inRKE()...); rke != nil {
		pools := tree.Map{}
		for _, pool := range tree.Get[[]any](rke, "machinePools") {
			pools["["+tree.Get[string](pool, "name")+"]"] = pool
		}
		rke["machinePools"] = pools
	}
	dropEmpty(view)
	return view, err
}

// comparable leaves empty values out, as the hash of Rancher's machine template does.
func (m MachineConfig) comparable() (tree.Map, error) {
	view, err := tree.Of(with(m.Fields, Values{"metadata": comparableMeta(m.ObjectMeta)}))
	maps.DeleteFunc(view, func(_ string, value any) bool { return isEmpty(value) })
	dropEmpty(view)
	return view, err
}

func comparableMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.Namespace, meta.Name = "", ""
	return ownMeta(meta)
}

// verbatimKeys hold values in which an empty object means something.
var verbatimKeys = []string{"chartValues", "machineGlobalConfig", "config", "mirrors", "configs", "overrideAffinity"}

func dropEmpty(node any) {
	for _, item := range tree.Get[[]any](node) {
		dropEmpty(item)
	}
	object := tree.Get[tree.Map](node)
	for key, child := range object {
		if !slices.Contains(verbatimKeys, key) {
			dropEmpty(child)
		}
		if m, isMap := child.(tree.Map); isMap && len(m) == 0 && key != "rkeConfig" {
			delete(object, key)
		}
	}
}
