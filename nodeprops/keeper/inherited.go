package keeper

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/nodeprops"
)

// inherit returns the Nodes whose annotation has no proof, and has not changed since the first pass.
// The first release has stopped by then, so whatever comes later without proof is a kubelet's.
func (s *clusterState) inherit(ctx context.Context, c client.Reader) ([]types.UID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inherited == nil || len(s.inherited) > 0 {
		still := map[types.UID]string{}
		if err := eachNode(ctx, c, func(node client.Object) {
			note := node.GetAnnotations()[nodeprops.OwnershipAnnotation]
			if note != "" && node.GetLabels()[nodeprops.ProofLabel] == "" && (s.inherited == nil || s.inherited[node.GetUID()] == note) {
				still[node.GetUID()] = note
			}
		}); err != nil {
			return nil, err
		}
		s.inherited = still
	}
	return s.inheritedNodes(), nil
}

func (s *clusterState) inheritedNodes() []types.UID {
	if s.inherited == nil {
		return nil
	}
	return slices.AppendSeq([]types.UID{}, maps.Keys(s.inherited))
}
