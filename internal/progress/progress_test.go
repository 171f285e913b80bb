package progress

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestWaitReportsChangesAndSaysWhatWasPending(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answers := [][]string{{"a", "b"}, {"a", "b"}, {"b"}}
	var messages []string
	report := func(e daytwo.Event) { messages = append(messages, e.Message) }
	err := Wait(ctx, report, daytwo.Step{Object: "Cluster/x"}, time.Millisecond, func(context.Context) ([]string, error) {
		if len(answers) == 0 {
			cancel()
			return nil, errors.New("request aborted")
		}
		answer := answers[0]
		answers = answers[1:]
		return answer, nil
	})
	testkit.Equal(t, messages, []string{"a; b", "b"})
	testkit.ErrorIs(t, err, context.Canceled)
	testkit.Equal(t, err.Error(), "Cluster/x: context canceled while waiting for: b")
}

func TestDoNamesTheFailedStep(t *testing.T) {
	var phases []daytwo.Phase
	cause := errors.New("refused")
	err := Do(func(e daytwo.Event) { phases = append(phases, e.Phase) },
		daytwo.Step{Action: "pin", Object: "Cluster/x"}, func() error { return cause })
	testkit.Equal(t, phases, []daytwo.Phase{daytwo.Started, daytwo.Failed})
	testkit.ErrorIs(t, err, cause)
	testkit.Equal(t, err.Error(), "pin Cluster/x: refused")
}
