package azurecloud_test

import (
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
)

func TestKubernetesChecksReadAzureErrors(t *testing.T) {
	for status, is := range map[int]func(error) bool{
		http.StatusNotFound: apierrors.IsNotFound, http.StatusForbidden: apierrors.IsForbidden, http.StatusUnauthorized: apierrors.IsUnauthorized,
	} {
		server := start(t)
		cloud, reads := connect(server, nil), true
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if reads && r.Method == http.MethodGet {
				return false
			}
			azuretest.Refuse(w, status, "Refused")
			return true
		})
		freezeErr := cloud.Pools(server.ClusterID).Freeze(t.Context(), "work")
		reads = false
		_, observeErr := cloud.Observe(t.Context(), server.ClusterID)
		for _, err := range []error{freezeErr, observeErr} {
			if testkit.Equal(t, testkit.ErrorAs[*azcore.ResponseError](t, err).StatusCode, status); !is(err) {
				t.Errorf("apierrors does not see the %d in: %v", status, err)
			}
		}
	}
}
