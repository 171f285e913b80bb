package awscloud_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

func TestTheExampleGivesManifests(t *testing.T) {
	manifests, err := prepare(t.Context(), awstest.Fake(t, sample.Cluster("prod")).Config(nil))
	testkit.NoError(t, err)
	testkit.Contains(t, manifests, "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\n")
}

func TestKubernetesChecksReadAWSErrors(t *testing.T) {
	config := awstest.Fake(t, sample.Cluster("prod")).Config(nil)
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	for code, want := range map[string]metav1.StatusReason{
		"ResourceNotFoundException": metav1.StatusReasonNotFound, "AccessDeniedException": metav1.StatusReasonForbidden,
		"ExpiredTokenException": metav1.StatusReasonUnauthorized, "ThrottlingException": metav1.StatusReasonTooManyRequests,
		"InvalidParameterException": metav1.StatusReasonUnknown,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amzn-Errortype", code)
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"message":"no"}`)
		}))
		t.Cleanup(server.Close)
		config.BaseEndpoint, config.HTTPClient = &server.URL, server.Client()
		cloud := awscloud.Cloud{Config: config}
		_, observeErr := cloud.Observe(t.Context(), "prod")
		_, poolsErr := cloud.Pools("prod").Observe(t.Context(), "web")
		for _, err := range []error{observeErr, poolsErr, cloud.Apply(t.Context(), planImport(t, sample.Cluster("prod")))} {
			testkit.Contains(t, fmt.Sprint(err), code)
			testkit.Equal(t, apierrors.ReasonForError(err), want)
		}
	}
}
