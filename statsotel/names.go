package statsotel

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/statsset"
)

// Instruments come in any order, and their stats' names must not depend on it. So each
// instrument claims three names, from the plainest to one that is its alone, and has the
// first that no other claims. A later claim renames its set.

// claim is the instruments that would like one name.
type claim struct {
	first     *stream
	contested bool
}

// name declares an instrument's set. The caller holds p.mu.
func (p *MeterProvider) name(s *stream, d descriptor, opts statsset.Options) {
	digest := fnv.New32a()
	_, _ = fmt.Fprintf(digest, "%q %d %t", []string{d.Name, d.Description, d.Unit, d.Scope.Version, d.Scope.SchemaURL, d.Scope.Attributes}, d.Kind, d.Float) // a hash takes every write
	scoped := d.Name + "@" + d.Scope.Name
	s.names = []string{d.Name, scoped, fmt.Sprintf("%s#%08x", scoped, digest.Sum32())}
	for _, name := range s.names {
		c, claimed := p.claims[name]
		if !claimed {
			c.first = s
		}
		c.contested = claimed
		p.claims[name] = c
		if claimed {
			defer p.rename(c.first) // once all three are claimed, or it might move twice
		}
	}
	// A name that the history file has was needed in an earlier run, and has today's figures.
	for i, name := range slices.Backward(s.names) {
		if _, restored := p.m.Lookup(name); restored {
			s.names = s.names[i:]
			break
		}
	}
	for !p.mayHave(s.names[0]) || !p.open(s, opts) {
		s.passName()
	}
}

// rename moves a set on from a name that has become contested.
func (p *MeterProvider) rename(s *stream) {
	if from := s.names[0]; !p.mayHave(from) {
		for s.passName(); !p.mayHave(s.names[0]) || !bridge.Rename(p.m, from, s.names[0]); {
			if _, found := p.m.Lookup(from); !found {
				return // another provider shares the set, and has renamed it
			}
			s.passName()
		}
	}
}

func (p *MeterProvider) mayHave(name string) bool { return name != "" && !p.claims[name].contested }

// passName goes on to the next name. Only a host that has taken the last one on purpose
// makes it need another.
func (s *stream) passName() {
	if len(s.names) == 1 {
		s.names = append(s.names, s.names[0]+"#")
	}
	s.names = s.names[1:]
}

// open declares a set whose options are good, and reports whether its name was free. Only
// the declaration's panic can tell: Lookup also finds what the history file has restored.
func (p *MeterProvider) open(s *stream, opts statsset.Options) (free bool) {
	defer func() { free = recover() == nil }()
	switch setKind(s.kind) {
	case statsset.KindCounter:
		s.counter = p.m.Counter(s.names[0], opts)
		s.table = &s.counter.Table
	case statsset.KindDistribution:
		s.distribution = p.m.Distribution(s.names[0], opts)
		s.table = &s.distribution.Table
	case statsset.KindGauge:
		s.gauge = p.m.Gauge(s.names[0], opts)
		s.table = &s.gauge.Table
	}
	return true
}
