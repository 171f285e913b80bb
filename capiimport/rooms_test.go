package capiimport

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAPodIsPlacedWhereAPlainSearchWouldPutIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(most int64) (a amounts) {
			n := rapid.Int64Range(0, most)
			a.cpu, a.memory = n.Draw(t, "cpu"), n.Draw(t, "memory")
			a.add("gpu", n.Draw(t, "gpu")/2)
			return a
		}
		// The second choice has every other room of the first.
		choices, plain := []*choice{{full: map[amountsKey]int{}}, {full: map[amountsKey]int{}}}, []amounts{}
		for i := range rapid.IntRange(0, 20).Draw(t, "rooms") {
			free := draw(9)
			free.pods = 3
			twin := amounts{cpu: free.cpu, memory: free.memory, pods: free.pods}
			twin.add("gpu", free.other["gpu"])
			plain = append(plain, twin)
			for _, c := range choices[:2-i%2] {
				c.rooms = append(c.rooms, room{free: &free})
			}
		}
		for range 40 {
			needs, which, placed := draw(4), rapid.IntRange(0, 1).Draw(t, "choice"), false
			needs.pods = 1
			for i := 0; i < len(plain) && !placed; i += which + 1 {
				if placed = plain[i].covers(&needs); placed {
					plain[i].take(needs)
				}
			}
			testkit.Equal(t, choices[which].place(needs), placed)
			testkit.Equal(t, slices.EqualFunc(choices[0].rooms, plain, func(r room, want amounts) bool { return r.free.key() == want.key() }), true)
		}
	})
}
