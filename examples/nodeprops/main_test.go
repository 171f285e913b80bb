package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"nodeprops": main}) }

func TestOffline(t *testing.T) {
	t.Parallel()
	script.Run(t, "testdata/offline")
}

func TestLive(t *testing.T) {
	t.Parallel()
	workload := kubetest.Start(t, kubetest.Options{Flags: map[string]string{
		"feature-gates": "MutatingAdmissionPolicy=true", "runtime-config": "admissionregistration.k8s.io/v1beta1=true",
	}})
	management := kubetest.Start(t, kubetest.Options{
		CRDs: []*apiextensionsv1.CustomResourceDefinition{kubetest.LooseCRD("cluster.x-k8s.io/v1beta1", "Machine")},
	})
	t.Run("no planted secret comes out", func(t *testing.T) { keepsSecretsWhenLive(t, workload) })
	t.Run("a saved plan resumes after SIGKILL", func(t *testing.T) { resumesAfterSIGKILL(t, workload) })
	script.Run(t, "testdata/live", "KUBECONFIG="+workload.Kubeconfig, "MANAGEMENT="+management.Kubeconfig)
}
