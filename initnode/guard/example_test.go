package guard_test

import (
	"log"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/guard"
)

func ExampleReconciler() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = guard.Reconciler{
		Act:      true,
		Prefer:   initnode.Preference{Kind: "Amazonec2Machine"},
		Cooldown: 6 * time.Hour,
		MaxMoves: 3,
	}.SetupWithManager(mgr)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}

// A controller of your own, whose requests name provisioning Clusters.
func ExampleReconciler_Reconcile() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "provisioning.cattle.io/v1", Kind: "Cluster"}}
	err = ctrl.NewControllerManagedBy(mgr).Named("init-nodes").For(cluster).
		Complete(&guard.Reconciler{Client: mgr.GetClient(), Recorder: mgr.GetEventRecorder("init-nodes")})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
