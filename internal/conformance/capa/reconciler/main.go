// Command reconciler runs one pass of CAPA's own reconcilers over manifests, and
// prints what failed as JSON. It is a module of its own because CAPA needs older
// Kubernetes modules than the library does.
//
//	reconciler -kubeconfig FILE [-enable-iam] [-no-network-tags] [-delete] < manifests.yaml
//
// It plays the parts of CAPA's webhook server and of Cluster API's controllers,
// which set owners, report the infrastructure as provisioned and hand on bootstrap data.
//
//	reconciler -kubeconfig FILE -webhook-port PORT -webhook-certs DIR
//
// plays no part: it keeps running, as CAPA's manager does, and logs.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	infrav1 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	bootstrapv1 "sigs.k8s.io/cluster-api-provider-aws/v2/bootstrap/eks/api/v1beta2"
	bootstrapcontrollers "sigs.k8s.io/cluster-api-provider-aws/v2/bootstrap/eks/controllers"
	eksv1 "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/api/v1beta2"
	ekscontrollers "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/controllers"
	ekswebhooks "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/webhooks"
	expv1 "sigs.k8s.io/cluster-api-provider-aws/v2/exp/api/v1beta2"
	expcontrollers "sigs.k8s.io/cluster-api-provider-aws/v2/exp/controllers"
	expwebhooks "sigs.k8s.io/cluster-api-provider-aws/v2/exp/webhooks"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	conditions "sigs.k8s.io/cluster-api/util/deprecated/v1beta1/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// outcome is the output.
type outcome struct {
	// Errors holds, by "Kind/name", why an object was refused or its pass failed.
	Errors map[string]string
	// True holds "Kind/name condition" for every condition that is true.
	True []string
}

type world struct {
	client.Client
	outcome
	cluster      *clusterv1.Cluster
	controlPlane *eksv1.AWSManagedControlPlane
	machinePools []*clusterv1.MachinePool
	pools        []*expv1.AWSManagedMachinePool
}

func main() {
	enableIAM := flag.Bool("enable-iam", false, "the feature gate EKSEnableIAM")
	noNetworkTags := flag.Bool("no-network-tags", false, "turn the feature gate TagUnmanagedNetworkResources off")
	remove := flag.Bool("delete", false, "after the pass, delete the objects and run another")
	webhooks := webhookserver.Options{Host: "127.0.0.1"}
	flag.IntVar(&webhooks.Port, "webhook-port", 0, "keep running, and serve the webhooks on this port")
	flag.StringVar(&webhooks.CertDir, "webhook-certs", "", "the folder of the webhooks' tls.crt and tls.key")
	flag.Parse()
	ctx, scheme := context.Background(), runtime.NewScheme()
	check(errors.Join(clientscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme),
		infrav1.AddToScheme(scheme), eksv1.AddToScheme(scheme), expv1.AddToScheme(scheme), bootstrapv1.AddToScheme(scheme)))
	if webhooks.Port != 0 {
		serve(scheme, webhooks)
		return
	}
	ctrl.SetLogger(logr.Discard())
	c, err := client.New(ctrl.GetConfigOrDie(), client.Options{Scheme: scheme})
	check(err)
	w := &world{Client: c, outcome: outcome{Errors: map[string]string{}}}
	w.create(ctx, os.Stdin)
	if len(w.Errors) == 0 {
		controlPlanes := &ekscontrollers.AWSManagedControlPlaneReconciler{
			Client: c, EnableIAM: *enableIAM, TagUnmanagedNetworkResources: !*noNetworkTags, MaxWaitActiveUpdateDelete: time.Minute,
		}
		pools := &expcontrollers.AWSManagedMachinePoolReconciler{
			Client: c, EnableIAM: *enableIAM, TagUnmanagedNetworkResources: !*noNetworkTags, MaxWaitActiveUpdateDelete: time.Minute,
			Recorder: &record.FakeRecorder{},
		}
		w.link(ctx)
		w.pass(ctx, controlPlanes, "AWSManagedControlPlane", w.controlPlane)
		w.bootstrap(ctx)
		for _, pool := range w.pools {
			w.pass(ctx, pools, "AWSManagedMachinePool", pool)
		}
		if *remove {
			check(w.Delete(ctx, w.controlPlane))
			w.reconcile(ctx, controlPlanes, "AWSManagedControlPlane", w.controlPlane)
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(w.outcome))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type webhook interface {
	Default(context.Context, runtime.Object) error
	ValidateCreate(context.Context, runtime.Object) (admission.Warnings, error)
}

// create stores each object as the API server and CAPA's webhooks leave it.
func (w *world) create(ctx context.Context, manifests io.Reader) {
	for decoder := yaml.NewYAMLOrJSONDecoder(manifests, 4096); ; {
		raw := &unstructured.Unstructured{}
		err := decoder.Decode(raw)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		name := raw.GetKind() + "/" + raw.GetName()
		if err := w.Create(ctx, raw, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
			w.Errors[name] = err.Error()
			continue
		}
		typed, err := w.Scheme().New(raw.GroupVersionKind())
		if err != nil {
			continue // no reconciler here reads it
		}
		check(runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, typed))
		var hook webhook
		switch object := typed.(type) {
		case *clusterv1.Cluster:
			w.cluster = object
		case *clusterv1.MachinePool:
			w.machinePools = append(w.machinePools, object)
		case *eksv1.AWSManagedControlPlane:
			w.controlPlane, hook = object, &ekswebhooks.AWSManagedControlPlane{}
		case *expv1.AWSManagedMachinePool:
			w.pools, hook = append(w.pools, object), &expwebhooks.AWSManagedMachinePool{}
		}
		if hook != nil {
			check(hook.Default(ctx, typed))
			if _, err := hook.ValidateCreate(ctx, typed); err != nil {
				w.Errors[name] = err.Error()
			}
		}
	}
}

// link unpauses the objects and does what Cluster API's controllers would.
func (w *world) link(ctx context.Context) {
	check(client.IgnoreAlreadyExists(w.Create(ctx, &infrav1.AWSClusterControllerIdentity{
		ObjectMeta: metav1.ObjectMeta{Name: "default"},
		Spec: infrav1.AWSClusterControllerIdentitySpec{
			AWSClusterIdentitySpec: infrav1.AWSClusterIdentitySpec{AllowedNamespaces: &infrav1.AllowedNamespaces{}},
		},
	})))
	update := func(object, owner client.Object) {
		annotations := object.GetAnnotations()
		delete(annotations, clusterv1.PausedAnnotation)
		object.SetAnnotations(annotations)
		if owner != nil {
			object.SetLabels(map[string]string{clusterv1.ClusterNameLabel: w.cluster.Name})
			check(controllerutil.SetOwnerReference(owner, object, w.Scheme()))
		}
		check(w.Update(ctx, object))
	}
	w.cluster.Spec.Paused = new(false)
	update(w.cluster, nil)
	w.cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	check(w.Status().Update(ctx, w.cluster))
	update(w.controlPlane, w.cluster)
	for _, machinePool := range w.machinePools {
		if machinePool.Spec.Replicas == nil {
			machinePool.Spec.Replicas = new(int32(1)) // Cluster API's default
		}
		update(machinePool, w.cluster)
		for _, pool := range w.pools {
			if pool.Name == machinePool.Spec.Template.Spec.InfrastructureRef.Name {
				update(pool, machinePool)
			}
		}
	}
}

// bootstrap has CAPA write the user data of each pool with a NodeadmConfig.
func (w *world) bootstrap(ctx context.Context) {
	for _, machinePool := range w.machinePools {
		ref := machinePool.Spec.Template.Spec.Bootstrap.ConfigRef
		if ref.Kind != "NodeadmConfig" {
			continue
		}
		check(w.Get(ctx, client.ObjectKeyFromObject(w.cluster), w.cluster))
		endpoint := w.controlPlane.Spec.ControlPlaneEndpoint
		w.cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: endpoint.Host, Port: endpoint.Port}
		check(w.Update(ctx, w.cluster))
		w.cluster.Status.Initialization.ControlPlaneInitialized = new(true)
		check(w.Status().Update(ctx, w.cluster))

		config := &bootstrapv1.NodeadmConfig{}
		check(w.Get(ctx, client.ObjectKey{Namespace: machinePool.Namespace, Name: ref.Name}, config))
		check(controllerutil.SetControllerReference(machinePool, config, w.Scheme()))
		check(w.Update(ctx, config))
		w.pass(ctx, &bootstrapcontrollers.NodeadmConfigReconciler{Client: w.Client, Scheme: w.Scheme()}, ref.Kind, config)
		machinePool.Spec.Template.Spec.Bootstrap.DataSecretName = config.Status.DataSecretName
		check(w.Update(ctx, machinePool))
	}
}

type conditioned interface {
	client.Object
	conditions.Getter
}

func (w *world) pass(ctx context.Context, r reconcile.Reconciler, kind string, object conditioned) {
	w.reconcile(ctx, r, kind, object) // this one only records that the object is not paused
	w.reconcile(ctx, r, kind, object)
	check(w.Get(ctx, client.ObjectKeyFromObject(object), object))
	for _, condition := range object.GetConditions() {
		if condition.Status == "True" {
			w.True = append(w.True, fmt.Sprint(kind, "/", object.GetName(), " ", condition.Type))
		}
	}
}

func (w *world) reconcile(ctx context.Context, r reconcile.Reconciler, kind string, object client.Object) {
	name := kind + "/" + object.GetName()
	defer func() {
		if failure := recover(); failure != nil {
			w.Errors[name] = fmt.Sprint("panic: ", failure)
		}
	}()
	if _, err := r.Reconcile(ctx, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)}); err != nil {
		w.Errors[name] = err.Error()
	}
}
