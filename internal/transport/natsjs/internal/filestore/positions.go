package filestore

import (
	"cmp"
	"slices"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// positions is a set, as ranges in ascending order that do not touch. Only add can leave it out of order.
type positions []transport.PositionRange

// between is empty if first is past last.
func between(first, last uint64) positions {
	if first > last {
		return nil
	}
	return positions{{First: first, Last: last}}
}

// add is quick for consecutive positions. The set must go through union before any other use.
func (p *positions) add(position uint64) {
	if n := len(*p); n > 0 && (*p)[n-1].Last+1 == position {
		(*p)[n-1].Last = position
		return
	}
	*p = append(*p, transport.PositionRange{First: position, Last: position})
}

func union(sets ...positions) positions {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b transport.PositionRange) int { return cmp.Compare(a.First, b.First) })
	var merged positions
	for _, r := range all {
		if n := len(merged); n > 0 && r.First <= merged[n-1].Last+1 {
			merged[n-1].Last = max(merged[n-1].Last, r.Last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (p positions) without(other positions) positions {
	var rest positions
	for _, r := range p {
		start, _ := slices.BinarySearchFunc(other, r.First, func(o transport.PositionRange, position uint64) int {
			return cmp.Compare(o.Last, position)
		})
		other = other[start:]
		for _, o := range other {
			if o.First > r.Last {
				break
			}
			if o.First > r.First {
				rest = append(rest, transport.PositionRange{First: r.First, Last: o.First - 1})
			}
			r.First = o.Last + 1
		}
		rest = append(rest, between(r.First, r.Last)...)
	}
	return rest
}

func (p positions) count() (n uint64) {
	for _, r := range p {
		n += r.Last - r.First + 1
	}
	return n
}

// highest is 0 for an empty set.
func (p positions) highest() uint64 {
	if len(p) == 0 {
		return 0
	}
	return p[len(p)-1].Last
}
