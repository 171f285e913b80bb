// Package faults counts and breaks a job's HTTP requests at the transport.
package faults

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
)

// Wrap puts a transport in front of another, like rest.Config.Wrap.
type Wrap = func(http.RoundTripper) http.RoundTripper

// Request is a request that a [Recorder] saw.
type Request struct {
	Method, URI, Body string
	Write             bool
}

// Recorder notes the requests that pass its Wrap. The zero value is ready.
type Recorder struct {
	// IsWrite tells writes from reads where the method does not, as in AWS's
	// query APIs. By default all but GET and HEAD write.
	IsWrite func(Request) bool

	mu       sync.Mutex
	requests []Request
	// turns holds the requests that get a turn at failing: all but the reads
	// that repeat since the last write, so that polling does not shift them.
	turns  []turn
	polled map[Request]bool
	// replies holds each read's latest reply, in a sweep.
	replies map[Request]reply

	fault   fault
	target  place
	fired   bool
	barred  Request // the call that is denied from now on
	denials int
	cancel  context.CancelFunc
	meddle  func(Request)
}

// place finds a request again in another run: it is the write of that number, or
// that many reads after it.
type place struct{ write, read int }

type turn struct {
	Request
	place
	// again marks a read that has had a reply before.
	again bool
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// Requests returns every request so far.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]Request(nil), r.requests...)
}

// Writes returns "METHOD URI" for every write so far.
func (r *Recorder) Writes() []string {
	var writes []string
	for _, request := range r.Requests() {
		if request.Write {
			writes = append(writes, request.Method+" "+request.URI)
		}
	}
	return writes
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// Wrap returns next with the recorder in front.
func (r *Recorder) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		var body []byte
		if request.Body != nil && request.Body != http.NoBody {
			var err error
			if body, err = io.ReadAll(request.Body); errors.Join(err, request.Body.Close()) != nil {
				return nil, errors.Join(errors.New("reading the request"), err)
			}
			request = request.Clone(request.Context())
			request.Body = io.NopCloser(bytes.NewReader(body))
		}
		seen := Request{Method: request.Method, URI: request.URL.RequestURI(), Body: string(body)}
		if seen.Write = seen.Method != http.MethodGet && seen.Method != http.MethodHead; r.IsWrite != nil {
			seen.Write = r.IsWrite(seen)
		}
		return r.suffer(r.record(seen), seen, request, next)
	})
}

// call is what a right is granted on. A write's body differs from try to try.
func (r Request) call() Request {
	if r.Write {
		r.Body = ""
	}
	return r
}

// record notes a request and returns the fault that it is to suffer, if any.
func (r *Recorder) record(request Request) fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request)
	if r.fired && r.fault == denied && request.call() == r.barred {
		if r.denials++; r.denials > mostDenials {
			r.cancel()
		}
		return denied
	}
	if request.Write || r.polled == nil {
		r.polled = map[Request]bool{}
	}
	if r.polled[request] {
		return ""
	}
	r.polled[request] = true
	var at place
	if len(r.turns) > 0 {
		at = r.turns[len(r.turns)-1].place
	}
	if at.read++; request.Write {
		at = place{write: at.write + 1}
	}
	_, again := r.replies[request]
	r.turns = append(r.turns, turn{request, at, again})
	// Concurrent reads change places, so a stale reply goes to the first that can have one.
	due := at == r.target
	if r.fault == stale {
		due = again && at.write == r.target.write && at.read >= r.target.read
	}
	if r.fired || r.fault == "" || !due {
		return ""
	}
	r.fired, r.barred = true, request.call()
	return r.fault
}

func (r *Recorder) keepReply(request Request, latest reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies[request] = latest
}

func (r *Recorder) earlierReply(request Request) reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replies[request]
}
