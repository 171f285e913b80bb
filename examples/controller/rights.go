package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

//go:embed deploy/*/rbac.yaml
var manifests embed.FS

// rights asks the API server whether the controller has what its modes' manifests grant.
type rights struct {
	client client.Client
	needed []authorizationv1.ResourceAttributes
	// problem is empty if none is missing, and nil until the server has answered.
	problem atomic.Pointer[string]
}

// need adds the rights of one folder under deploy. A namespace replaces that of its Roles.
func (r *rights) need(mode, namespace string) error {
	data, err := manifests.ReadFile("deploy/" + mode + "/rbac.yaml")
	if err != nil {
		return err
	}
	objects, err := input.Manifests(daytwo.File{Name: mode, Data: data})
	for _, object := range objects {
		var role rbacv1.Role // other kinds have no rules, but for a ClusterRole
		err = errors.Join(err, object.Decode(&role))
		for _, rule := range role.Rules {
			for _, verb := range rule.Verbs { // each rule has one resource, and one name at most
				r.needed = append(r.needed, authorizationv1.ResourceAttributes{
					Namespace: cmp.Or(namespace, role.Namespace), Verb: verb,
					Group: rule.APIGroups[0], Resource: rule.Resources[0], Name: strings.Join(rule.ResourceNames, ""),
				})
			}
		}
	}
	return err
}

func (r *rights) review(ctx context.Context) {
	var missing []string
	for _, right := range r.needed {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		if err := r.client.Create(ctx, review); err != nil {
			if ctx.Err() == nil {
				r.conclude(ctx, "cannot ask the API server for the controller's rights: "+err.Error())
			}
			return
		} else if review.Status.Allowed {
			continue
		}
		resource := schema.GroupResource{Group: right.Group, Resource: right.Resource}
		if _, err := r.client.RESTMapper().KindFor(resource.WithVersion("")); meta.IsNoMatchError(err) {
			continue // it is not served, and so not needed
		}
		text := strings.TrimSuffix(right.Verb+" "+resource.String()+"/"+right.Name, "/")
		if right.Namespace != "" {
			text += " in " + right.Namespace
		}
		if !slices.Contains(missing, text) {
			missing = append(missing, text)
		}
	}
	if len(missing) > 0 {
		r.conclude(ctx, "missing rights: "+strings.Join(missing, ", "))
	} else {
		r.conclude(ctx, "")
	}
}

func (r *rights) conclude(ctx context.Context, problem string) {
	if last := r.problem.Swap(&problem); problem != "" && (last == nil || *last != problem) {
		ctrl.LoggerFrom(ctx).Error(errors.New(problem), "Not ready. For each mode in use, examples/controller/deploy/MODE/rbac.yaml grants the rights that it needs")
	}
}

func (r *rights) ready(*http.Request) error {
	if problem := r.problem.Load(); problem == nil {
		return errors.New("the rights have not been checked yet")
	} else if *problem != "" {
		return errors.New(*problem)
	}
	return nil
}
