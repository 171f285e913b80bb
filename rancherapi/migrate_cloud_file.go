package rancherapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/internal/yamlfile"
)

// EditFile returns the one of the files that declares the cluster, with the plan's edit. Comments,
// order, quoting, line ends, the encoding and other objects stay, and JSON stays JSON.
func (p CloudMigrationPlan) EditFile(files ...daytwo.File) (daytwo.File, error) {
	if err := p.Err(); err != nil {
		return daytwo.File{}, err
	} else if p.before == nil {
		return daytwo.File{}, input.Errorf("a plan that was read from JSON holds no declaration to edit; plan again")
	}
	for _, file := range files {
		objects, err := input.Manifests(file)
		if err != nil {
			return daytwo.File{}, err
		}
		at := slices.IndexFunc(objects, func(o input.Object) bool { return o.Is(clusterKind) && p.isAbout(o.Namespace, o.Name) })
		if at < 0 {
			continue
		} else if !declares(objects[at], *p.before) {
			return daytwo.File{}, input.Errorf("%s: the cluster in this file has changed since the plan was made; plan again", objects[at].Place)
		}
		edited := daytwo.File{Name: file.Name}
		if edited.Data, err = p.edit(file); err == nil && p.leadsTo(edited, objects, at) {
			return edited, nil
		}
		return daytwo.File{}, input.Errorf("%s: the cluster is written in a way that cannot be edited safely, as with a << merge, an anchor "+
			"that other fields use, lines that end in CR alone, or several JSON values in one file; write it out plainly, or make the edit by hand", objects[at].Place)
	}
	return daytwo.File{}, input.Errorf("no file declares %s", p.before.object())
}

func (p CloudMigrationPlan) isAbout(namespace, name string) bool {
	return name == p.before.Name && cmp.Or(namespace, DefaultNamespace) == p.before.Key().Namespace
}

func declares(object input.Object, c Cluster) bool {
	var read []Cluster
	_, err := decodeInto(&read, object, decodeCluster)
	return err == nil && len(tree.Diff(tree.From(read[0].Spec), tree.From(c.Spec))) == 0
}

// leadsTo reads the result back, which guards against every layout that the edit did not foresee.
func (p CloudMigrationPlan) leadsTo(edited daytwo.File, old []input.Object, at int) bool {
	now, err := input.Manifests(edited)
	return err == nil && slices.EqualFunc(old, now, func(was, is input.Object) bool {
		if bytes.Equal(was.JSON, old[at].JSON) {
			return declares(is, *p.after)
		}
		return bytes.Equal(was.JSON, is.JSON)
	})
}

func (p CloudMigrationPlan) edit(file daytwo.File) ([]byte, error) {
	f, err := yamlfile.ParseObject(file, func(node *yaml.Node) bool {
		var head struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct{ Namespace, Name string }
		}
		return node.Decode(&head) == nil && strings.EqualFold(head.Kind, clusterKind.Kind) &&
			strings.HasPrefix(strings.ToLower(head.APIVersion), clusterKind.Group) && p.isAbout(head.Metadata.Namespace, head.Metadata.Name)
	})
	if err != nil {
		return nil, err
	}
	before, after := tree.Map{"spec": tree.From(p.before.Spec)}, tree.Map{"spec": tree.From(p.after.Spec)}
	for _, path := range tree.Diff(before, after) {
		key := path[len(path)-1]
		err := f.Within(path[:len(path)-1], func() error {
			value, kept := tree.Lookup(after, path...)
			old := slices.DeleteFunc(texts(tree.Get[any](before, path...)), func(s string) bool { return s == "" })
			switch _, isList := value.([]any); {
			case !kept: // entry by entry, which leaves their comments
				return errors.Join(f.SetList(key, old, nil), f.Unset(key))
			case isList:
				return f.SetList(key, old, texts(value))
			case key == "additionalManifest":
				return f.SetLines(key, fmt.Sprint(value))
			}
			return f.Set(key, fmt.Sprint(value))
		})
		if err != nil {
			return nil, err
		}
	}
	return f.Bytes()
}
