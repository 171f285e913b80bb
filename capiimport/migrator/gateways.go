package migrator

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport"
)

// readGateways lists AKS's StaticGatewayConfigurations, if a pool is a gateway. A cluster
// that does not serve the kind has none.
func (m Migrator) readGateways(ctx context.Context, s *capiimport.MigrationSnapshot) error {
	if !slices.ContainsFunc(s.Pools, func(p capiimport.Pool) bool { return p.Gateway }) {
		return nil
	}
	s.StaticGatewayConfigurations = []capiimport.EgressGateway{}
	result := m.Client.Discovery().RESTClient().Get().
		AbsPath("/apis/egressgateway.kubernetes.azure.com/v1alpha1/staticgatewayconfigurations").SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return noteDenial(s, "StaticGatewayConfigurations", client.IgnoreNotFound(err))
	}
	var all struct {
		Items []struct {
			Metadata metav1.ObjectMeta
			Spec     struct{ GatewayNodepoolName string }
		}
	}
	data, _ := result.Raw()
	err := json.Unmarshal(data, &all)
	for _, item := range all.Items {
		s.StaticGatewayConfigurations = append(s.StaticGatewayConfigurations,
			capiimport.EgressGateway{Namespace: item.Metadata.Namespace, Name: item.Metadata.Name, Pool: item.Spec.GatewayNodepoolName})
	}
	return err
}
