package capz_test

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestReportsReadAsInTheManual(t *testing.T) {
	plan, err := capz.PlanImport(savedCluster(), capz.ImportOptions{})
	testkit.NoError(t, err)
	testkit.Golden(t, "testdata/import.golden", plan.String()+"\n")

	edited := strings.Replace(plan.Stages[1].Manifests, "networkPlugin: kubenet", "networkPlugin: azure", 1)
	prediction, err := capz.Predict(savedCluster(), []daytwo.File{{Name: "managed.yaml", Data: []byte(edited)}}, capz.PredictOptions{})
	testkit.NoError(t, err)
	testkit.Golden(t, "testdata/predict.golden", prediction.String()+"\n")
}
