package rancherclient

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/rancherapi"
)

// The kinds of failure that a status alone does not tell.
const (
	unreachable = "Unreachable"
	// turnedAway is known to have stored nothing. Rancher's webhook fails while it restarts, and
	// when its cache lacks the Secret that it has just written for a pod security template.
	turnedAway = "TurnedAway"
	// comeBackLater is worth waiting out only in a wait.
	comeBackLater = "ComeBackLater"
	notRanchers   = "NotRanchers"
)

const (
	retries      = 4
	longestPause = 2 * time.Minute
)

var (
	// once is for a POST, which could make a duplicate.
	once = service(apply.Exception{Code: turnedAway, Tries: retries}, apply.Exception{})
	// repeatable is for every other request.
	repeatable = service(apply.Exception{Code: comeBackLater}, apply.Exception{Code: turnedAway, Tries: retries},
		apply.Exception{Code: unreachable, Tries: retries}, apply.Exception{Status: http.StatusBadGateway, Tries: retries},
		apply.Exception{Status: http.StatusServiceUnavailable, Tries: retries},
		apply.Exception{Status: http.StatusGatewayTimeout, Tries: retries}, apply.Exception{})

	// An ingress answers 404 while Rancher restarts.
	restart = []apply.Exception{{Code: unreachable, Tries: apply.Always}, {Status: http.StatusNotFound, Code: notRanchers, Tries: apply.Always}}
	waiting = service(restart...)
	// A standard user gets rights on a new object a moment after creating it.
	awaitingRights = service(append([]apply.Exception{{Status: http.StatusForbidden, Code: notRanchers},
		{Status: http.StatusForbidden, Tries: 20}}, restart...)...)
)

func service(exceptions ...apply.Exception) apply.Service {
	return apply.Service{Reply: classify, Exceptions: exceptions}
}

func classify(err error) (apply.Reply, bool) {
	e, answered := errors.AsType[*Error](err)
	if !answered {
		return apply.Reply{Code: unreachable}, apply.Service{}.Passes(err)
	}
	reply := apply.Reply{Status: e.Status, RetryAfter: e.retryAfter}
	switch {
	case e.retryAfter > longestPause || e.Is(ErrNotAvailable):
		reply.Code = comeBackLater
	case e.Status == http.StatusTooManyRequests ||
		e.Status == http.StatusInternalServerError && strings.Contains(e.Message, "failed calling webhook"):
		reply.Code = turnedAway
	case e.foreign:
		reply.Code = notRanchers
	}
	return reply, true
}

// poll waits until nothing is pending, and rides out the errors that pass in the service.
func (c *Client) poll(ctx context.Context, s apply.Service, object string, check func(context.Context) ([]string, error)) error {
	waiter := apply.Waiter{Service: s, Interval: c.options.PollInterval, Progress: c.options.Progress}
	return waiter.Wait(ctx, daytwo.Step{Action: rancherapi.ActionWait, Object: object}, check)
}

// awaitReadable waits for the rights on a new object.
func (c *Client) awaitReadable(ctx context.Context, object, path string) error {
	return c.poll(ctx, awaitingRights, object, func(ctx context.Context) ([]string, error) { return nil, c.get(ctx, path, nil) })
}
