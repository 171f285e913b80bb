package main

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-api-provider-aws/v2/controllers"
	ekscontrollers "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/controllers"
	ekswebhooks "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/webhooks"
	expcontrollers "sigs.k8s.io/cluster-api-provider-aws/v2/exp/controllers"
	expwebhooks "sigs.k8s.io/cluster-api-provider-aws/v2/exp/webhooks"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
)

// serve runs CAPA's controllers and webhooks for EKS with managed node groups,
// with its default feature gates, until the process is ended.
func serve(scheme *runtime.Scheme, webhooks webhookserver.Options) {
	ctrl.SetLogger(klog.Background())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, WebhookServer: webhookserver.NewServer(webhooks),
		Controller: config.Controller{CacheSyncTimeout: 10 * time.Minute},
	})
	check(err)
	ctx, events := ctrl.SetupSignalHandler(), mgr.GetEventRecorderFor("capa") //nolint:staticcheck // the kind that CAPA takes
	check(errors.Join(
		(&ekscontrollers.AWSManagedControlPlaneReconciler{
			Client: mgr.GetClient(), TagUnmanagedNetworkResources: true, ExternalResourceGC: true,
			WaitInfraPeriod: time.Second, MaxWaitActiveUpdateDelete: time.Minute,
		}).SetupWithManager(ctx, mgr, controller.Options{}),
		(&controllers.AWSManagedClusterReconciler{Client: mgr.GetClient(), Recorder: events}).SetupWithManager(ctx, mgr, controller.Options{}),
		(&expcontrollers.AWSManagedMachinePoolReconciler{
			Client: mgr.GetClient(), Recorder: events, TagUnmanagedNetworkResources: true, MaxWaitActiveUpdateDelete: time.Minute,
		}).SetupWithManager(ctx, mgr, controller.Options{}),
		(&ekswebhooks.AWSManagedControlPlane{}).SetupWebhookWithManager(mgr),
		(&expwebhooks.AWSManagedMachinePool{}).SetupWebhookWithManager(mgr),
	))
	check(mgr.Start(ctx))
}
