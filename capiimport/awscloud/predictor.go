package awscloud

import (
	"context"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
)

// Predictor returns what package adopter calls to discover the plan's cluster
// again and predict with the plan's options.
func (c Cloud) Predictor(plan capa.ImportPlan) capiimport.Predictor {
	return func(ctx context.Context, manifests daytwo.File) (capiimport.Prediction, error) {
		o, err := c.observe(ctx, plan.Cluster)
		if err != nil {
			return capiimport.Prediction{}, err
		}
		options := capa.PredictOptions{Controller: plan.Options.Controller, Allow: plan.Options.Allow}
		return capa.Predict(o.Snapshot, []daytwo.File{manifests}, options)
	}
}
