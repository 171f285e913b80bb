// Command generate writes the table of feature gates, flags and admission plugins.
//
//	go -C internal/conformance/cloudprovider run ./generate -source KUBERNETES_CLONE
//
// It asks the binaries of each minor that conda-forge has. For the other minors, and for
// changes within a minor, it reads the source, and applies what changed there to what
// the nearest binaries said. It builds nothing.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
)

const oldestMinor = 17

// newest holds the last patch of each minor that is read. A new release is a change here, and a run.
var newest = map[int]int{
	17: 17, 18: 20, 19: 16, 20: 15, 21: 14, 22: 17, 23: 17, 24: 17, 25: 16, 26: 15, 27: 16,
	28: 15, 29: 15, 30: 14, 31: 14, 32: 13, 33: 13, 34: 4, 35: 12, 36: 8, 37: 3,
}

// readAt holds the patch to start from, for a minor without binaries, if it is not the newest.
var readAt = map[int]int{26: 8}

type version struct{ minor, patch int }

func (v version) String() string { return fmt.Sprintf("1.%d.%d", v.minor, v.patch) }

// The kinds of name, as the table spells them.
const (
	kindGate   = "gate"
	kindFlag   = "flag"
	kindPlugin = "plugin"
)

type key struct{ kind, name, component string }

// state is what a component makes of a name that it knows.
type state struct {
	stage          string // alpha, beta, stable or deprecated; of a flag, only the last
	on, locked     bool
	needs, instead string
}

type snapshot map[key]state

// point is the state of every name from one version on.
type point struct {
	version
	names    snapshot
	measured bool
}

// minorRows is a minor's points, and the version that they were worked out from.
type minorRows struct {
	anchor point
	source source
	newest int
	points []point
}

func main() {
	out := flag.String("o", "../../../cloudprovider/internal/release/table.tsv", "the file to write")
	from := flag.String("source", "", "the absolute path of a clone of kubernetes/kubernetes, with its tags")
	flag.Parse()
	if *from == "" {
		log.Fatal("give -source")
	}
	minors, err := survey(context.Background(), clone(*from))
	if err == nil {
		err = os.WriteFile(*out, []byte(format(minors)), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func survey(ctx context.Context, from clone) ([]minorRows, error) {
	minors := make([]minorRows, len(newest))
	err := forEach(minors, func(i int, m *minorRows) (err error) {
		minor := oldestMinor + i
		m.newest, m.anchor.version = newest[minor], version{minor, cmp.Or(readAt[minor], newest[minor])}
		for _, text := range binaries.Versions {
			if _, err := fmt.Sscanf(text, fmt.Sprintf("1.%d.%%d", minor), &m.anchor.patch); err == nil {
				m.anchor.measured = true
			}
		}
		if m.source, err = from.readSource(ctx, m.anchor.version); err == nil && m.anchor.measured {
			m.anchor.names, err = measure(ctx, m.anchor.version, m.source)
		}
		log.Println(m.anchor.version)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(minors); i++ {
		last, m := minors[i-1], &minors[i]
		if read := carry(last.anchor.names, last.source, m.source); !m.anchor.measured {
			m.anchor.names = read
		} else if !last.anchor.measured {
			err = errors.Join(err, closesGap(read, m.anchor))
		}
	}
	return minors, errors.Join(err, forEach(minors, func(_ int, m *minorRows) error {
		return m.findPoints(ctx, from)
	}))
}

// forEach works on a few minors at a time.
func forEach(minors []minorRows, work func(int, *minorRows) error) error {
	var group sync.WaitGroup
	errs, slots := make([]error, len(minors)), make(chan struct{}, 8)
	for i := range minors {
		group.Go(func() {
			slots <- struct{}{}
			errs[i] = work(i, &minors[i])
			<-slots
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// closesGap holds the source's reader to the binaries: the names that it carried across
// the minors that have none must be those that the next binaries know.
func closesGap(read snapshot, measured point) error {
	var wrong []string
	for k := range union(read, measured.names) {
		_, inSource := read[k]
		if _, inBinary := measured.names[k]; inSource != inBinary {
			wrong = append(wrong, fmt.Sprintf("%v: known by the source %t, by the binary %t", k, inSource, inBinary))
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return fmt.Errorf("the source was misread before %s:\n%s", measured.version, strings.Join(wrong, "\n"))
}

func union(a, b snapshot) snapshot {
	both := snapshot{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}
