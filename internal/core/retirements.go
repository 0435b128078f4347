package core

import "slices"

// The lists of retirements, by whether the key's last minute with a write has been printed.
const (
	printed = iota
	printing
	unprinted
)

// retirement stands until the key is woken or removed, or retired again.
type retirement[B any] struct {
	e     *entry[B]
	count uint32
}

func (r retirement[B]) stands() bool {
	word := r.e.state.Load()
	return word/retiredOnce == r.count && isRetired(word&stateMask)
}

// listRetirement notes the count-th retirement of a key, if the set can ever be full. The
// caller holds tableMu.
func (k *keySet[B]) listRetirement(list int, e *entry[B], count uint32) {
	if k.spec.MaxKeys > 0 {
		k.retirements[list] = append(k.retirements[list], retirement[B]{e, count})
		k.pruneRetirements()
		k.noteRoom()
	}
}

func (k *keySet[B]) retirementCount() int {
	return len(k.retirements[printed]) + len(k.retirements[printing]) + len(k.retirements[unprinted])
}

// pruneRetirements drops those that no longer stand, once they must be the most.
func (k *keySet[B]) pruneRetirements() {
	if k.retirementCount() > 2*k.count+16 {
		for i, list := range k.retirements {
			k.retirements[i] = slices.Clone(slices.DeleteFunc(list, func(r retirement[B]) bool { return !r.stands() }))
		}
	}
}

// advanceRetirements moves a list of retirements on to the one before it: unprinted as a
// minute's sample begins, and printing once its report is made.
func (k *keySet[B]) advanceRetirements(list int) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	k.retirements[list-1], k.retirements[list] = append(k.retirements[list-1], k.retirements[list]...), nil
	k.pruneRetirements()
	k.noteRoom()
}

func (k *keySet[B]) displaceRetired(list int) bool {
	for queue := &k.retirements[list]; len(*queue) > 0; {
		r := (*queue)[0]
		(*queue)[0], *queue = retirement[B]{}, (*queue)[1:]
		if k.evict(r.e, func(uint32) bool { return r.stands() }) {
			return true
		}
	}
	return false
}
