package main

import (
	"context"
	"errors"
	"log"
	"maps"
	"slices"
)

// findPoints finds each patch of the minor that changes a name, by bisection. A patch whose
// source cannot be had is taken to accept what either of its neighbours does.
func (m *minorRows) findPoints(ctx context.Context, from clone) error {
	seen := map[int]snapshot{m.anchor.patch: m.anchor.names}
	var unread []int
	// readOne reads the first of the patches that can be had, and returns -1 if none can.
	readOne := func(patches ...int) (int, error) {
		for _, patch := range patches {
			if seen[patch] != nil {
				return patch, nil
			}
			v := version{m.anchor.minor, patch}
			src, err := from.readSource(ctx, v)
			if !errors.Is(err, errNoTag) {
				seen[patch] = carry(m.anchor.names, m.source, src)
				return patch, err
			}
			log.Println(v, "was not read")
			unread = append(unread, patch)
		}
		return -1, nil
	}
	var bisect func(low, high int) error
	bisect = func(low, high int) error {
		if maps.Equal(seen[low], seen[high]) {
			return nil
		}
		between := slices.DeleteFunc(span(low+1, high), func(patch int) bool { return slices.Contains(unread, patch) })
		middle, err := readOne(slices.Concat(between[max(len(between)-1, 0)/2:], between[:max(len(between)-1, 0)/2])...)
		if err != nil || middle < 0 {
			if high-low > 1 {
				seen[low+1] = union(seen[low], seen[high])
			}
			return err
		}
		return errors.Join(bisect(low, middle), bisect(middle, high))
	}
	all := span(0, m.newest+1)
	first, err := readOne(all...)
	if err != nil {
		return err
	}
	slices.Reverse(all)
	if m.newest, err = readOne(all...); err != nil {
		return err
	}
	if err := errors.Join(bisect(first, m.anchor.patch), bisect(m.anchor.patch, m.newest)); err != nil {
		return err
	}
	seen[0] = seen[first]
	for _, patch := range slices.Sorted(maps.Keys(seen)) {
		m.points = append(m.points, point{version: version{m.anchor.minor, patch}, names: seen[patch]})
	}
	return nil
}

func span(from, before int) (patches []int) {
	for patch := from; patch < before; patch++ {
		patches = append(patches, patch)
	}
	return patches
}
