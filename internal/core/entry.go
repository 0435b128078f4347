package core

import (
	"runtime"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
)

// entry is one key. With a counter's body it fills two cache lines, and a record
// to a short key touches only the first.
type entry[B any] struct {
	inline    [32]byte // the start of key
	hash      uint32
	rawLen    uint16
	ambiguous bool  // one of several labels holds the separator
	listing   uint8 // the engine's lock guards it

	body B

	// key is the labels joined as they are, then the printed form if that differs.
	key        string
	state      atomic.Uint32
	lastActive uint32    // the timeline's age in seconds; the engine's lock guards it
	next       *entry[B] // in the set's stack of woken keys
	extra      *extra    // the engine's lock guards it
}

// extra is history that most keys never need.
type extra struct {
	pending cell.Amount // taken for a period, and waiting for the next tick
	periods []periodAmount
	wide    []wideSlot
}

// The states of an entry. Its cell is open exactly while it is awake.
const (
	awake = iota
	asleep
	dead
	changing // held for the few instructions that a change takes
)

// Where an entry stands with the set's order.
const (
	unlisted = iota
	listed
	gone // its figures are moved or discarded, and the next settle drops it
)

func newEntry[B any](labels []string, hash uint32) *entry[B] {
	e := &entry[B]{hash: hash}
	var scratch [128]byte
	key := scratch[:0]
	for i, label := range labels {
		if i > 0 {
			key = append(key, keytext.Separator)
		}
		key = append(key, label...)
		e.ambiguous = e.ambiguous || len(labels) > 1 && strings.IndexByte(label, keytext.Separator) >= 0
	}
	raw := len(key)
	e.rawLen = uint16(raw)
	// Escaping only lengthens a key.
	if key = keytext.Append(key, labels); len(key) == 2*raw {
		key = key[:raw]
	}
	if copy(e.inline[:], key) == len(key) {
		e.key = unsafe.String(&e.inline[0], len(key))
	} else {
		e.key = string(key)
	}
	return e
}

// raw returns the labels joined as they are.
func (e *entry[B]) raw() string {
	if int(e.rawLen) <= len(e.inline) {
		return unsafe.String(&e.inline[0], e.rawLen)
	}
	return e.key[:e.rawLen]
}

// text returns the printed key.
func (e *entry[B]) text() string {
	if len(e.key) > int(e.rawLen) {
		return e.key[e.rawLen:]
	}
	return e.key
}

// matches compares with several labels, as many as the set has.
func (e *entry[B]) matches(labels []string) bool {
	if e.ambiguous {
		return keytext.Matches(e.text(), labels)
	}
	rest := e.raw()
	for i, label := range labels {
		if i > 0 {
			if rest == "" || rest[0] != keytext.Separator {
				return false
			}
			rest = rest[1:]
		}
		if len(rest) < len(label) || rest[:len(label)] != label {
			return false
		}
		rest = rest[len(label):]
	}
	return rest == ""
}

// hold waits for the right to change the state, and returns the state. The
// caller ends the hold by storing one.
func (e *entry[B]) hold() uint32 {
	for {
		if state := e.state.Load(); state != changing && e.state.CompareAndSwap(state, changing) {
			return state
		}
		runtime.Gosched()
	}
}

func (e *entry[B]) more() *extra {
	if e.extra == nil {
		e.extra = new(extra)
	}
	return e.extra
}

func compareEntries[B any](a, b *entry[B]) int { return strings.Compare(a.text(), b.text()) }

// warmRun is how many keys are fetched ahead at a time.
const warmRun = 64

func warmEntries[B any](run []*entry[B]) (n int64) {
	for _, e := range run {
		n += int64(e.hash + e.lastActive)
	}
	return n
}
