package awscloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/apply"
)

// Cloud is one region of an AWS account.
type Cloud struct {
	// Config is the caller's own, as from config.LoadDefaultConfig.
	Config aws.Config
	// Client reads aws-node, kube-proxy and aws-auth from the EKS cluster itself.
	// Without it Workload is used, and without both they are unknown.
	Client   client.Reader
	Workload *capa.Workload
	// Concurrency bounds the calls in flight. The default is 16.
	Concurrency int
	// PollInterval is the period of waits. The default is five seconds.
	PollInterval time.Duration
	Progress     daytwo.Progress
}

// Format keeps the credentials of Config out of logs.
func (c Cloud) Format(out fmt.State, _ rune) { fmt.Fprint(out, "AWS in ", c.Config.Region) }

func (c Cloud) pollInterval() time.Duration { return cmp.Or(max(c.PollInterval, 0), 5*time.Second) }

func (c Cloud) waiter() apply.Waiter {
	return apply.Waiter{Service: service, Interval: c.pollInterval(), Progress: c.Progress}
}

// services holds clients that share one bound on their calls in flight.
type services struct {
	eks *eks.Client
	ec2 *ec2.Client
	asg *autoscaling.Client
	iam *iam.Client
}

func (c Cloud) services() services {
	slots := semaphore.NewWeighted(int64(cmp.Or(max(c.Concurrency, 0), 16)))
	bound := middleware.InitializeMiddlewareFunc("daytwo.Concurrency", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		if err := slots.Acquire(ctx, 1); err != nil {
			return middleware.InitializeOutput{}, middleware.Metadata{}, err
		}
		defer slots.Release(1)
		out, metadata, err := next.HandleInitialize(ctx, in)
		return out, metadata, withStatus(advised(ctx, err))
	})
	config := c.Config.Copy()
	config.APIOptions = append(slices.Clip(config.APIOptions), func(stack *middleware.Stack) error {
		return stack.Initialize.Add(bound, middleware.Before)
	})
	return services{eks.NewFromConfig(config), ec2.NewFromConfig(config), autoscaling.NewFromConfig(config), iam.NewFromConfig(config)}
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// collect gathers the items of every page.
func collect[Page, Options, Item any](ctx context.Context, pages paginator[Page, Options], items func(Page) []Item) ([]Item, error) {
	var all []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// each calls describe for all names at once, and keeps their order.
func each[Name, Item any](names []Name, describe func(Name) (Item, error)) ([]Item, error) {
	items := slices.Grow([]Item(nil), len(names))[:len(names)]
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() (err error) {
			items[i], err = describe(name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return items, nil
}

func convert[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

func sorted[S ~string](items []S) []S { return slices.Sorted(slices.Values(items)) }

func sortedBy[T any](items []T, key func(T) string) []T {
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	return items
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && refusal.ErrorCode() == code
}

// brief words an error without the request ID, so that plans stay comparable.
func brief(err error) string {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err.Error()
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() != "UnknownError" {
		return strings.TrimSuffix(operation.Operation()+": "+refusal.ErrorCode()+": "+refusal.ErrorMessage(), ": ")
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.HTTPStatusCode() != 0 {
		return fmt.Sprintf("%s: HTTP %d", operation.Operation(), reply.HTTPStatusCode())
	}
	return operation.Operation() + ": " + operation.Err.Error()
}
