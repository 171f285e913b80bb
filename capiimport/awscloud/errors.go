package awscloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/daytwo/daytwo/internal/apply"
)

// service says which of AWS's errors a wait rides out.
var service = apply.Service{Reply: replyOf, Exceptions: exceptions()}

// The SDK renews credentials before they expire, so a few tries cover a race with that.
const expiredTries = 2

var (
	expiredCodes = []string{"ExpiredToken", "ExpiredTokenException", "RequestExpired"}
	deniedCodes  = []string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
)

func exceptions() (all []apply.Exception) {
	// Most services answer these with a 400.
	for _, codes := range []map[string]struct{}{retry.DefaultThrottleErrorCodes, retry.DefaultRetryableErrorCodes} {
		for code := range codes {
			all = append(all, apply.Exception{Code: code, Tries: apply.Always})
		}
	}
	for _, code := range expiredCodes {
		all = append(all, apply.Exception{Code: code, Tries: expiredTries})
	}
	return all
}

func replyOf(err error) (apply.Reply, bool) {
	// The SDK also wraps a broken connection so, with no status or a good one.
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || response.HTTPStatusCode() < http.StatusMultipleChoices {
		return apply.Reply{}, false
	}
	reply := apply.Reply{Status: response.HTTPStatusCode(), RetryAfter: apply.RetryAfter(response.Response.Header)}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		reply.Code = refusal.ErrorCode()
	}
	return reply, true
}

// advised adds to the error of the call in ctx what the caller lacks.
func advised(ctx context.Context, err error) error {
	switch reply, _ := replyOf(err); {
	case slices.Contains(expiredCodes, reply.Code):
		return fmt.Errorf("%w; renew the AWS credentials, which have expired", err)
	case slices.Contains(deniedCodes, reply.Code):
		prefix := strings.ToLower(strings.ReplaceAll(middleware.GetServiceID(ctx), " ", ""))
		return fmt.Errorf("%w; the call needs the IAM permission %s:%s", err, prefix, middleware.GetOperationName(ctx))
	}
	return err
}

// withStatus lets apierrors read AWS's error. Most of its services answer everything with a 400.
func withStatus(err error) error {
	reply, _ := replyOf(err)
	switch _, throttled := retry.DefaultThrottleErrorCodes[reply.Code]; {
	case throttled:
		reply.Status = http.StatusTooManyRequests
	case slices.Contains(expiredCodes, reply.Code):
		reply.Status = http.StatusUnauthorized
	case slices.Contains(deniedCodes, reply.Code):
		reply.Status = http.StatusForbidden
	case strings.Contains(reply.Code, "NotFound"):
		reply.Status = http.StatusNotFound
	}
	return apply.WithStatus(err, reply.Status)
}
