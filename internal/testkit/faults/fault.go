package faults

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

type fault string

const (
	refused   fault = "refused"    // fails before it lands
	replyLost fault = "reply-lost" // lands, and the reply is lost
	throttled fault = "throttled"  // answered 429
	cancelled fault = "cancelled"  // lands, and the run is cancelled
	failed    fault = "failed"     // answered 500
	denied    fault = "denied"     // answered 403, and so is every later call like it
	stale     fault = "stale"      // a read gets the reply that it had before the last write
	raced     fault = "raced"      // another writer gets in just before a write
)

const (
	// denial is the server's reason, which the job's error must keep.
	denial = "the sweep has withdrawn this right"
	// mostDenials is far more than a job that ends at once will ask for.
	mostDenials = 25
)

var errInjected = errors.New("injected network fault")

// suffer sends a request, or does not, as the fault has it.
func (r *Recorder) suffer(f fault, seen Request, request *http.Request, next http.RoundTripper) (*http.Response, error) {
	switch f {
	case refused:
		return nil, errInjected
	case throttled:
		return answer(request, http.StatusTooManyRequests, http.Header{"Retry-After": {"0"}}, nil), nil
	case failed:
		return refusal(request, http.StatusInternalServerError, "InternalError", "injected server fault"), nil
	case denied:
		return refusal(request, http.StatusForbidden, "Forbidden", denial), nil
	case stale:
		old := r.earlierReply(seen)
		return answer(request, old.status, old.header, old.body), nil
	case raced:
		r.meddle(seen)
	case replyLost, cancelled:
		if response, err := next.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
		if f == cancelled {
			r.cancel()
			return nil, context.Canceled
		}
		return nil, errInjected
	}
	response, err := next.RoundTrip(request)
	if err != nil || seen.Write || r.replies == nil || request.URL.Query().Has("watch") {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	r.keepReply(seen, reply{response.StatusCode, response.Header, body})
	return answer(request, response.StatusCode, response.Header, body), nil
}

func answer(request *http.Request, status int, header http.Header, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Status: http.StatusText(status), Request: request, Header: header.Clone(),
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// refusal is an error body that the clients of Kubernetes, Rancher, AWS and Azure all read.
func refusal(request *http.Request, status int, code, message string) *http.Response {
	kind, body := "application/json", `{"kind":"Status","apiVersion":"v1","status":"Failure","code":STATUS,"reason":"CODE",`+
		`"message":"MESSAGE","error":{"code":"CODE","message":"MESSAGE"}}`
	if strings.Contains(request.Header.Get("Content-Type"), "form-urlencoded") { // AWS's query APIs; EC2 has a list
		const one = "<Error><Code>CODE</Code><Message>MESSAGE</Message></Error>"
		kind, body = "text/xml", "<ErrorResponse>"+one+"<Errors>"+one+"</Errors></ErrorResponse>"
	}
	body = strings.NewReplacer("STATUS", strconv.Itoa(status), "CODE", code, "MESSAGE", message).Replace(body)
	return answer(request, status, http.Header{"Content-Type": {kind}, "X-Amzn-Errortype": {code}}, []byte(body))
}
