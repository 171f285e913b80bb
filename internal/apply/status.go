package apply

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// reasons holds the statuses that mean the same in every service. A cloud's 409 does not.
var reasons = map[int]metav1.StatusReason{
	http.StatusUnauthorized:    metav1.StatusReasonUnauthorized,
	http.StatusForbidden:       metav1.StatusReasonForbidden,
	http.StatusNotFound:        metav1.StatusReasonNotFound,
	http.StatusTooManyRequests: metav1.StatusReasonTooManyRequests,
}

// WithStatus makes checks such as apierrors.IsNotFound work on a cloud's error with that HTTP status.
func WithStatus(err error, status int) error {
	if err == nil || reasons[status] == "" {
		return err
	}
	return statusError{err, status}
}

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// Status implements apierrors.APIStatus.
func (e statusError) Status() metav1.Status {
	return metav1.Status{Status: metav1.StatusFailure, Code: int32(e.status), Reason: reasons[e.status], Message: http.StatusText(e.status)}
}
