package capiimport

import (
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// EgressGateway is a StaticGatewayConfiguration of AKS, which sends the egress of pods
// on any Node through one pool.
type EgressGateway struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Pool      string `json:"pool"`
}

func (v *survey) checkGateways() (findings []daytwo.Finding) {
	const check = "that no pods send their egress through the pools"
	for _, pool := range v.Pools {
		if !pool.Gateway {
			continue
		}
		if v.coverage.Check(check); v.Unread[listGateways] != "" {
			findings = append(findings, v.unread(check, listGateways))
		}
		for _, gateway := range v.StaticGatewayConfigurations {
			if strings.EqualFold(gateway.Pool, pool.Name) {
				findings = append(findings, finding.Risk(CodeGatewayInUse, daytwo.ObjectName("StaticGatewayConfiguration", gateway.Namespace, gateway.Name),
					"StaticGatewayConfiguration "+gateway.Name+" sends pods' outbound traffic through the pool "+pool.Name+". That traffic stops when the pool is removed.",
					"Point those pods at a configuration for another gateway pool, and delete this one."))
			}
		}
	}
	return findings
}
