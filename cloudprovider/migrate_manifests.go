package cloudprovider

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/internal/input"
)

// manifests is a text of the user's, cut into documents that add up to it again.
type manifests []document

type document struct {
	text    string
	objects []input.Object
}

var documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)

func splitManifests(text string) (all manifests) {
	from := 0
	for _, at := range append(documentStart.FindAllStringIndex(text, -1), []int{len(text)}) {
		objects, _ := input.Dump([]daytwo.File{{Data: []byte(text[from:at[0]])}}, "") // what cannot be read installs nothing
		all, from = append(all, document{text[from:at[0]], objects}), at[0]
	}
	return all
}

// index finds an object by its name, and a HelmChart by its chart's too.
func (all manifests) index(kind, name string) int {
	return slices.IndexFunc(all, func(d document) bool {
		return slices.ContainsFunc(d.objects, func(o input.Object) bool {
			var helm struct {
				Spec struct {
					Chart string `json:"chart"`
				} `json:"spec"`
			}
			// A HelmChart can stand in any namespace. The other objects are read from kube-system.
			inPlace := kind == "HelmChart" || o.Namespace == metav1.NamespaceSystem
			return o.Kind == kind && inPlace && (o.Name == name || o.Decode(&helm) == nil && helm.Spec.Chart == name)
		})
	})
}

func (all manifests) declares(m Manifest) bool { return all.index(m.Kind, m.Name) >= 0 }

// with returns the text, with more objects at its end.
func (all manifests) with(more []Manifest) (text string) {
	for _, d := range all {
		text += d.text
	}
	for _, m := range more {
		if text != "" {
			text = strings.TrimSuffix(text, "\n") + "\n---\n"
		}
		text += m.YAML
	}
	return text
}

// updateCharts notes the parts that the manifests install. If some are those of an earlier
// minor, their update is the next stage.
func (t *turn) updateCharts() {
	var changes []Change
	var charts []string
	update := func(part string, chart catalog.Chart) {
		i := t.manifests.index("HelmChart", chart.Name)
		if i < 0 || chart.Name == "" {
			return
		}
		t.present[part] = true
		t.part(part, false)
		// Only values from the tables are replaced, so that the user's own choices and comments stay.
		replace := func(keys, old, now string) {
			value := regexp.MustCompile(`\b(` + keys + `)((?:"?: *["']?)|=)` + regexp.QuoteMeta(old) + `([\s"',}]|$)`)
			if found := value.FindStringSubmatch(t.manifests[i].text); found != nil && old != now {
				t.manifests[i].text = value.ReplaceAllString(t.manifests[i].text, "${1}${2}"+now+"${3}")
				changes = append(changes, Change{Layer: object("HelmChart", chart.Name), Key: found[1], Operation: SetKey, Old: old, New: now})
				charts = append(charts, chart.Name)
			}
		}
		for minor := t.oldest().Minor - 1; chart.Versions.At(minor) != ""; minor-- {
			replace("version", chart.Versions.At(minor), chart.Versions.At(t.oldest().Minor))
			replace("tag|imageTag|image", chart.Images.At(minor), chart.Images.At(t.oldest().Minor))
		}
		if !t.anyProcess(runsInTree) {
			replace("enable-leader-migration", "true", "false")
		}
	}
	for _, pl := range t.cloud.plugins() {
		update(pl.Driver, catalog.DriverCharts[pl.Word])
	}
	update(partController, catalog.ControllerCharts[string(t.cloud)])
	if len(changes) > 0 {
		step := t.step(ActionUpdate, "Component", "charts", daytwo.Restart, "update %s to the release for this Kubernetes version", prose(sorted(charts)))
		t.left = append(t.left, played{Stage: Stage{Step: step, Changes: changes}, after: t.start})
	}
}
