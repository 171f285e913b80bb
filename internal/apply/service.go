package apply

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Reply is what a service said in an error.
type Reply struct {
	Status     int
	Code       string
	RetryAfter time.Duration
}

// Exception overrides the default for replies with its status and its code. A zero
// status or an empty code matches any.
type Exception struct {
	Status int
	Code   string
	// Tries is how many such replies in a row are ridden out: none, a few, or [Always].
	Tries int
}

// Always is the [Exception.Tries] of an error that passes.
const Always = math.MaxInt

// Service says how one service's errors are read. The zero value is Kubernetes.
// By default a conflict, throttling, a timeout, a 5xx and a broken connection pass,
// and every other error lasts.
type Service struct {
	// Reply reads an error of the service's client. Kubernetes' errors are always read.
	Reply      func(error) (Reply, bool)
	Exceptions []Exception
}

// Passes reports whether the same request may succeed later.
func (s Service) Passes(err error) bool { return s.tries(err) > 0 }

// owned is an error that is read as its own service reads it.
type owned struct {
	error
	service Service
}

func (o owned) Unwrap() error { return o.error }

// Own marks an error as this service's, for a Waiter or a Ledger that works with
// several and does not know them all. It returns nil for nil.
func (s Service) Own(err error) error {
	if err == nil {
		return nil
	}
	return owned{err, s}
}

func (s Service) tries(err error) int {
	if o, ok := errors.AsType[owned](err); ok {
		return o.service.tries(o.error)
	}
	reply, answered := s.reply(err)
	for _, e := range s.Exceptions {
		if answered && (e.Status == 0 || e.Status == reply.Status) && (e.Code == "" || e.Code == reply.Code) {
			return e.Tries
		}
	}
	if answered && passingStatus(reply.Status) || !answered && unreachable(err) {
		return Always
	}
	return 0
}

func passingStatus(status int) bool {
	return status == http.StatusConflict || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		status >= http.StatusInternalServerError
}

func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && (network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded))
}

func (s Service) reply(err error) (Reply, bool) {
	if o, ok := errors.AsType[owned](err); ok {
		return o.service.reply(o.error)
	}
	if s.Reply != nil {
		if reply, ok := s.Reply(err); ok {
			return reply, true
		}
	}
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return Reply{}, false
	}
	seconds, _ := apierrors.SuggestsClientDelay(err)
	status := refusal.Status()
	return Reply{Status: int(status.Code), Code: string(status.Reason), RetryAfter: time.Duration(seconds) * time.Second}, true
}

// RetryAfter reads that header, in seconds or as a date.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return max(time.Until(date), 0)
	}
	seconds, _ := strconv.ParseInt(text, 10, 32) // 0 if absent, and clamped if huge
	return time.Duration(max(seconds, 0)) * time.Second
}
