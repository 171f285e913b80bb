package rke

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo/internal/input"
)

// ParseSelector reads a selector of clusters, as it is written for kubectl.
func ParseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, input.Errorf("the label selector %q: %w", text, err)
	}
	return selector, nil
}
