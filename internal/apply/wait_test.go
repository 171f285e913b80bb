package apply

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestHowLongAnErrorIsWaitedOut(t *testing.T) {
	const hour = 360 // polls
	expired := Service{Exceptions: []Exception{{Status: http.StatusUnauthorized, Tries: 2}, {Code: "InternalError"}}}
	for name, test := range map[string]struct {
		service Service
		err     error
		polls   int
	}{
		"a denial":                {err: errForbidden, polls: 1},
		"bad input":               {err: daytwo.ErrInvalidInput, polls: 1},
		"an untrusted server":     {err: &url.Error{Err: &tls.CertificateVerificationError{Err: io.EOF}}, polls: 1},
		"a broken connection":     {err: &url.Error{Err: io.EOF}, polls: hour},
		"a conflict":              {err: apierrors.NewConflict(schema.GroupResource{}, "a", io.EOF), polls: hour},
		"a server error":          {err: apierrors.NewInternalError(io.EOF), polls: hour},
		"a request to slow down":  {err: apierrors.NewTooManyRequests("", 300), polls: 12},
		"an exception that helps": {expired, apierrors.NewUnauthorized(""), 3},
		"an exception that ends":  {expired, apierrors.NewInternalError(io.EOF), 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour-time.Second)
				defer cancel()
				polls := 0
				err := Waiter{Service: test.service, Interval: 10 * time.Second}.Wait(ctx, cordon("a"),
					func(context.Context) ([]string, error) { polls++; return nil, test.err })
				testkit.Equal(t, polls, test.polls)
				if wait, ok := errors.AsType[*daytwo.WaitError](err); ok {
					err = wait.Last
				}
				testkit.ErrorIs(t, err, test.err)
			})
		})
	}
}

func TestAWaitReportsChangesAndSaysWhatWasPending(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answers := [][]string{{"a", "b"}, {"a", "b"}, {"b"}}
	var messages []string
	waiter := Waiter{Interval: time.Millisecond, Progress: func(e daytwo.Event) { messages = append(messages, e.Message) }}
	err := waiter.Wait(ctx, daytwo.Step{Object: "Cluster/x"}, func(context.Context) ([]string, error) {
		if len(answers) == 0 {
			cancel()
			return nil, errors.New("request aborted")
		}
		answer := answers[0]
		answers = answers[1:]
		return answer, nil
	})
	testkit.Equal(t, messages, []string{"a; b", "b"})
	testkit.ErrorIs(t, err, context.Canceled, "Cluster/x: context canceled while waiting for: b")
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inAMinute := time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)
		for text, want := range map[string]time.Duration{"": 0, "soon": 0, "-5": 0, "300": 5 * time.Minute, inAMinute: time.Minute} {
			testkit.Equal(t, RetryAfter(http.Header{"Retry-After": {text}}), want)
		}
	})
}
