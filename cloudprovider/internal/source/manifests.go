package source

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

// Cluster is the hosts that manifests declare for one cluster. A host whose version
// they do not give has a Release with no Minor.
type Cluster struct {
	Hosts []*Host
	// Cloud is set if the machines' kind shows it.
	Cloud string
	// Unread lists what the manifests refer to and do not show.
	Unread []daytwo.Unchecked
}

func (c *Cluster) skip(what, why string) {
	c.Unread = append(c.Unread, daytwo.Unchecked{What: what, Why: why})
}

// Declared returns the clusters that the objects declare. Other objects are passed over.
func Declared(objects []input.Object) (all []*Cluster, err error) {
	for _, read := range []func([]input.Object) ([]*Cluster, error){readKubeadm, readClusterAPI} {
		clusters, err := read(objects)
		if err != nil {
			return nil, err
		}
		all = append(all, clusters...)
	}
	return all, nil
}

var (
	// variable is clusterctl's ${NAME}, with or without a default or another modifier.
	variable       = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(?:[:=/#%^,-][^{}\n]*)?\}`)
	defaultVersion = regexp.MustCompile(`^\$\{\w*VERSION:?[=-]["']?(v?1\.\d+[\w.+-]*)["']?\}$`)
)

// Objects reads files that may be templates. The command is the one that makes a dump.
func Objects(files []daytwo.File, command string) ([]input.Object, error) {
	plain := make([]daytwo.File, len(files))
	for i, file := range files {
		text, err := input.Text(file, daytwo.MaxFileSize)
		if err != nil {
			return nil, err
		} else if variable.Match(text) && !json.Valid(text) { // JSON can be read as it is, with no copy
			text = withoutBraces(text)
		}
		plain[i] = daytwo.File{Name: file.Name, Data: text}
	}
	objects, err := input.Dump(plain, command)
	for i := range objects {
		o := &objects[i]
		o.JSON, o.Namespace, o.Name = withoutBraces(o.JSON), string(withoutBraces([]byte(o.Namespace))), string(withoutBraces([]byte(o.Name)))
	}
	return objects, err
}

// withoutBraces rewrites ${NAME} as $(NAME), which is valid wherever YAML takes a plain
// value. A version with a default becomes that default.
func withoutBraces(text []byte) []byte {
	const deepest = 4 // a default can hold a variable
	for i := 0; i < deepest && variable.Match(text); i++ {
		// Nothing grows, so this one copy is enough. ReplaceAll would make many of a big dump.
		plain := make([]byte, 0, len(text))
		for at := variable.FindSubmatchIndex(text); at != nil; at = variable.FindSubmatchIndex(text) {
			plain = append(plain, text[:at[0]]...)
			if found := defaultVersion.FindSubmatch(text[at[0]:at[1]]); found != nil {
				plain = append(plain, found[1]...)
			} else {
				plain = variable.Expand(plain, []byte("$$($1)"), text, at)
			}
			text = text[at[1]:]
		}
		text = append(plain, text...)
	}
	return text
}

// floatingVersion is a label that kubeadm resolves when it runs.
var floatingVersion = regexp.MustCompile(`^((ci|release)/)?(stable|latest)(-1)?$`)

// declaredVersion returns a version with no Minor if the text names none.
func declaredVersion(text string, distro release.Distribution, at input.Object) (release.Version, error) {
	if text == "" || model.HasVariable(text) || floatingVersion.MatchString(text) {
		return release.Version{Distro: distro}, nil
	}
	r, err := release.Parse(strings.TrimPrefix(strings.TrimPrefix(path.Base(text), "stable-"), "latest-"), distro)
	if err != nil {
		return r, fmt.Errorf("%s: %w", at.Place, err)
	}
	r.Distro = distro
	return r, nil
}

// SetVersions gives every host a version: the given one, or its own, or the newest that
// another host has, or else the fallback, which may be empty. It is false in that last case.
func (c *Cluster) SetVersions(given, fallback string) (stated bool, err error) {
	newest := slices.MaxFunc(c.Hosts, func(a, b *Host) int { return a.Release.Compare(b.Release) }).Release
	if stated = given != "" || newest.Minor > 0; !stated {
		given = fallback
	}
	if given != "" {
		if newest, err = release.Parse(given, release.Plain); err != nil {
			return false, err
		}
	}
	for _, h := range c.Hosts {
		if given != "" || h.Release.Minor == 0 {
			h.Release.Minor, h.Release.Patch = newest.Minor, newest.Patch
			for i := range h.commands {
				h.commands[i].Release = release.Version{}
			}
		}
	}
	return stated, nil
}

// describe names an object and where it is.
func describe(o input.Object) string {
	return fmt.Sprintf("%s (%s)", strings.TrimSpace(o.Kind+" "+o.Name), o.Place)
}

func inGroup(o input.Object, group string) bool {
	return strings.HasPrefix(strings.ToLower(o.APIVersion), group+"/")
}
