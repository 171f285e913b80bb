// Package release holds versions of Kubernetes, and what each accepts.
package release

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo/internal/input"
)

// The minors that the tables cover.
const (
	OldestMinor = 17
	NewestMinor = 37
	// NewestPatch stands for a patch number that was left out.
	NewestPatch = math.MaxInt32
	// Never is the minor of something that has not happened yet.
	Never = math.MaxInt32
)

// Distribution is what installs and starts Kubernetes.
type Distribution string

// The distributions that a version can name.
const (
	RKE2 Distribution = "rke2"
	K3s  Distribution = "k3s"
	// Plain is any other. Its components get the flags that are written for them, and no others.
	Plain Distribution = ""
)

// RKE2OrK3s reports whether it is one of the two, which share their configuration format.
func (d Distribution) RKE2OrK3s() bool { return d == RKE2 || d == K3s }

// Version is a Kubernetes 1.x version as a distribution ships it.
type Version struct {
	Minor, Patch int
	Distro       Distribution
}

// Parse reads a version. One without a suffix belongs to fallback.
func Parse(text string, fallback Distribution) (Version, error) {
	const maxMinor = 99 // bounds the hops of an upgrade
	number, suffix, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "+")
	number, prerelease, _ := strings.Cut(number, "-")
	number = strings.TrimSuffix(strings.TrimPrefix(number, "v"), ".x")
	parsed, err := version.ParseGeneric(number)
	if err != nil || parsed.String() != number || len(parsed.Components()) > 3 || parsed.Major() != 1 ||
		parsed.Minor() < OldestMinor || parsed.Minor() > maxMinor {
		return Version{}, input.Errorf("version %q: write one from 1.%d to 1.%d, such as 1.30, v1.23.4+rke2r1 or v1.28.11+k3s2",
			text, OldestMinor, NewestMinor)
	}
	r := Version{Minor: int(parsed.Minor()), Patch: NewestPatch, Distro: fallback}
	if len(parsed.Components()) == 3 {
		r.Patch = int(min(parsed.Patch(), NewestPatch))
	}
	for _, distro := range []Distribution{RKE2, K3s} {
		// Image tags have a dash in place of the plus.
		if strings.Contains(prerelease+suffix, string(distro)) {
			r.Distro = distro
		}
	}
	return r, nil
}

func (r Version) String() string {
	text := fmt.Sprintf("1.%d", r.Minor)
	if r.Patch != NewestPatch {
		text += fmt.Sprintf(".%d", r.Patch)
	}
	return text
}

// MinorText writes a minor, and nothing for [Never].
func MinorText(minor int) string {
	if minor == Never {
		return ""
	}
	return Version{Minor: minor, Patch: NewestPatch}.String()
}

// Full is the release as parseRelease reads it back.
func (r Version) Full() string { return strings.TrimSuffix(fmt.Sprintf("v%s+%s", r, r.Distro), "+") }

// Compare orders versions by their numbers.
func (r Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(r.Minor, other.Minor), cmp.Compare(r.Patch, other.Patch))
}

// Later returns a, with the numbers of b if those are newer.
func Later(a, b Version) Version {
	if a.Compare(b) < 0 {
		a.Minor, a.Patch = b.Minor, b.Patch
	}
	return a
}

// Backport lists the first patch of each minor that has a change, oldest minor
// first. All later minors have it too.
type Backport []struct{ Minor, Patch int }

// Has reports whether the version has a change.
func (r Version) Has(c Backport) bool {
	return r.Minor > c[len(c)-1].Minor || slices.ContainsFunc(c, func(first struct{ Minor, Patch int }) bool {
		return r.Minor == first.Minor && r.Patch >= first.Patch
	})
}
