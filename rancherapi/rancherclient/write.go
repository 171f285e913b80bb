package rancherclient

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/tree"
)

// run is one call of an Apply or a Wait method.
type run struct {
	*Client
	ledger *apply.Ledger
	limit  apply.Limit
}

func (c *Client) newRun(steps []daytwo.Step) *run {
	return &run{Client: c, ledger: apply.NewLedger(waiting, c.options.Progress, steps)}
}

var errReplan = errors.New("the object was changed after it was read")

// replanning runs a job, which observes and plans, again while others get in first.
func (r *run) replanning(ctx context.Context, job func() error) error {
	for {
		if err := job(); !errors.Is(err, errReplan) {
			return err
		}
		if err := apply.Sleep(ctx, daytwo.Step{Object: r.base.Host}, r.options.PollInterval/2, "another try after a conflict"); err != nil {
			return err
		}
	}
}

// write carries a step out. After a conflict that is worth another try, the error is errReplan.
func (r *run) write(step daytwo.Step, do func() error) error {
	if err := r.limit.Write(step, ""); err != nil {
		return err
	}
	err := r.ledger.Do(step, do)
	refusal, refused := errors.AsType[*Error](err)
	if !refused || refusal.Status != http.StatusConflict {
		return err
	}
	// A standard user's lists lag, but never show somebody else's object.
	if gaveUp := r.limit.Conflict(step, ""); gaveUp != nil || refusal.Code == "AlreadyExists" && r.limit.Write(step, refusal.Code) != nil {
		return errors.Join(err, gaveUp)
	}
	return errReplan
}

// outdated is the conflict that a write to the path would have been.
func outdated(path string) error {
	return &Error{Method: http.MethodPut, Path: path, Status: http.StatusConflict, Message: "the object changed after it was read"}
}

// create returns the object as stored.
func create[T any](ctx context.Context, c *Client, r resource, key types.NamespacedName, object T) (stored T, err error) {
	body, err := tree.Of(object)
	if err == nil {
		err = c.do(ctx, http.MethodPost, r.collection(key.Namespace), body, &stored)
	}
	return stored, err
}

// update makes the change from before to after in the live object, so that
// finalizers and unknown fields survive. It returns the object as stored.
func update[T any](ctx context.Context, c *Client, r resource, key types.NamespacedName, before, after T) (stored T, err error) {
	var live tree.Map
	var typed T
	if err := c.get(ctx, r.path(key), &live); isNotFound(err) {
		return stored, outdated(r.path(key))
	} else if err = cmp.Or(err, tree.Into(live, &typed)); err != nil {
		return stored, err
	}
	var views []tree.Map
	if err := tree.Into([]T{typed, before, after}, &views); err != nil {
		return stored, err
	}
	seen, old, now := views[0], views[1], views[2]
	if !reflect.DeepEqual(planned(seen), planned(old)) {
		return stored, outdated(r.path(key))
	}
	err = c.do(ctx, http.MethodPut, r.path(key), tree.Overlay(live, old, now), &stored)
	return stored, err
}

// planned returns the part of an object that a plan rests on.
func planned(object tree.Map) tree.Map {
	view := with(object, tree.Map{"metadata": with(tree.Get[tree.Map](object, "metadata"), nil)})
	delete(view, "status")
	// /v1 can list a machine config's empty list as null, which means the same.
	maps.DeleteFunc(view, func(_ string, value any) bool { return value == nil || reflect.DeepEqual(value, []any{}) })
	for _, field := range []string{"resourceVersion", "generation", "managedFields", "finalizers", "selfLink"} {
		delete(tree.Get[tree.Map](view, "metadata"), field)
	}
	return view
}
