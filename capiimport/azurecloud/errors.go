package azurecloud

import (
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/daytwo/daytwo/internal/apply"
)

// service says which of Azure's errors a wait rides out. A denial needs no help:
// the SDK's error has the request, and Azure's message the action that was refused.
var service = apply.Service{Reply: replyOf, Exceptions: []apply.Exception{
	{Status: http.StatusConflict, Code: "AnotherOperationInProgress", Tries: apply.Always},
	{Status: http.StatusConflict, Code: "Conflict", Tries: apply.Always},
	{Status: http.StatusConflict, Code: "EtagMismatch", Tries: apply.Always},
	{Status: http.StatusConflict, Code: "OperationNotAllowed", Tries: apply.Always},
	{Status: http.StatusConflict}, // such as a lock on the resource
	{Status: http.StatusPreconditionFailed, Tries: apply.Always},
	// The SDK drops its token after a 401, so the next try has a new one.
	{Status: http.StatusUnauthorized, Code: "ExpiredAuthenticationToken", Tries: 2},
}}

func replyOf(err error) (apply.Reply, bool) {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return apply.Reply{}, false
	}
	reply := apply.Reply{Status: refusal.StatusCode, Code: refusal.ErrorCode}
	if refusal.RawResponse != nil {
		reply.RetryAfter = apply.RetryAfter(refusal.RawResponse.Header)
	}
	return reply, true
}

func statusOf(err error) int {
	reply, _ := replyOf(err)
	return reply.Status
}

// withStatus lets apierrors read Azure's error.
func withStatus(err error) error { return apply.WithStatus(err, statusOf(err)) }
