package rancherclient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
)

// ErrNotAvailable means that a cluster cannot be reached through Rancher yet,
// usually because no node has joined. Test for it with [errors.Is].
var ErrNotAvailable = errors.New("the cluster is not available yet")

// Error is a refusal by any of Rancher's APIs. Kubernetes' checks, such as
// apierrors.IsNotFound and IsForbidden, work on it.
type Error struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Status is the HTTP status. For a standard user, 403 also answers a name
	// that does not exist, so it proves neither presence nor absence.
	Status int `json:"status"`
	// Code is like Conflict or AlreadyExists. Some replies have none.
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
	// Field is the field at fault, if the reply names one.
	Field string `json:"field,omitempty"`

	// foreign marks the reply of something in front of Rancher, which proves nothing.
	foreign    bool
	retryAfter time.Duration
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s %s: %d %s", e.Method, e.Path, e.Status, cmp.Or(e.Code, http.StatusText(e.Status)))
	hint := ""
	if e.Status == http.StatusUnauthorized && strings.Contains(e.Message, "admission webhook") {
		hint = "the token is good, but its user may not read the cloud credential"
	} else if e.Status == http.StatusUnauthorized {
		hint = "the token is wrong, has expired or is scoped to a cluster"
	} else if e.foreign && (e.Status == http.StatusForbidden || e.Status == http.StatusNotFound) {
		hint = "this is not Rancher's reply, so check the URL and any proxy in front of it"
	}
	return strings.Join(slices.DeleteFunc([]string{text, e.Field, e.Message, hint}, func(s string) bool { return s == "" }), ": ")
}

// Is matches [ErrNotAvailable].
func (e *Error) Is(target error) bool {
	return target == ErrNotAvailable && (e.Code == "ClusterUnavailable" ||
		e.Status == http.StatusInternalServerError && strings.Contains(e.Message, "clusterauthtokens"))
}

// Unwrap returns the refusal as Kubernetes would word it. A proxy's own 403 or 404
// says nothing of the object, and has no such form.
func (e *Error) Unwrap() error {
	if e.foreign && (e.Status == http.StatusForbidden || e.Status == http.StatusNotFound) {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Message: e.Error(),
		Code:   int32(e.Status), //nolint:gosec // it has three digits
		Reason: metav1.StatusReason(e.Code), Details: &metav1.StatusDetails{RetryAfterSeconds: int32(e.retryAfter.Seconds())}}}
}

// fromRancher tells Rancher's replies from those of an ingress or a sign-in proxy. Its
// header is on the empty and plain ones too; the body counts in case a proxy drops that.
func fromRancher(response *http.Response, body []byte) bool {
	if response.Header.Get("X-Api-Cattle-Auth") != "" {
		return true
	}
	var reply tree.Map
	_ = json.Unmarshal(body, &reply) // what is no JSON has no keys
	has := func(key string) bool { return reply[key] != nil }
	return has("kind") && has("apiVersion") || has("gitVersion") || tree.Get[string](reply, "Code", "Code") != "" ||
		reply["type"] == "collection" || reply["type"] == "error" && has("status") || has("type") && (has("links") || has("baseType"))
}

// newError reads an error body, leaving out the secrets that it may repeat.
func newError(method, path string, response *http.Response, body []byte, secrets []string) *Error {
	e := &Error{Method: method, Path: path, Status: response.StatusCode, Message: string(body),
		foreign: !fromRancher(response, body), retryAfter: apply.RetryAfter(response.Header)}
	// Field names match in any case. Code is a number from Kubernetes, text from /v1
	// and /v3, and an object from the proxy to downstream clusters.
	var reply struct {
		Code                       any
		Reason, Message, FieldName string
	}
	if json.Unmarshal(body, &reply) == nil {
		e.Code = cmp.Or(reply.Reason, tree.Get[string](reply.Code), tree.Get[string](reply.Code, "Code"))
		e.Message, e.Field = reply.Message, reply.FieldName
	}
	if location, err := response.Location(); err == nil {
		e.Message = fmt.Sprintf("not following a redirect to %s://%s", location.Scheme, location.Host)
	}
	e.Message = secret.Without(withoutReview(e.Message), secrets...)
	e.Message = fmt.Sprintf("%.600s", strings.Join(strings.Fields(e.Message), " "))
	return e
}

// withoutReview keeps only the cause from the AdmissionReview, with the whole object
// in it, that the error of a failed webhook quotes. A long one is cut before its cause.
func withoutReview(message string) string {
	head, rest, _ := strings.Cut(message, ` ("{`)
	quoted, _ := strconv.QuotedPrefix(`"{` + rest)
	text, _ := strconv.Unquote(quoted)
	var review tree.Map
	_ = json.Unmarshal([]byte(text), &review) // without a review there is no cause
	if cause := tree.Get[string](review, "response", "status", "message"); cause != "" {
		return head + ": " + cause
	}
	return head
}

func hasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, e.Status)
}

// isNotFound is true only if an API said so. A bare 404 can come from a missing
// CRD, or from an ingress whose Rancher is down.
func isNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.foreign && e.Status == http.StatusNotFound && e.Code == "NotFound"
}

func rancherSaid(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.foreign && slices.Contains(statuses, e.Status)
}

func isForbidden(err error) bool { return rancherSaid(err, http.StatusForbidden) }

// seesNone reports how /v1 refuses a list to a user who has rights on no object of
// the kind: with an empty 404, or with PermissionDenied if the user may create one.
func seesNone(err error) bool {
	e, _ := errors.AsType[*Error](err)
	return rancherSaid(err, http.StatusNotFound) || isForbidden(err) && e.Code == "PermissionDenied"
}
