package statsprom

import (
	"reflect"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// imports is what the imports and the collectors of one manager know of each other.
type imports struct {
	mu        sync.Mutex
	gatherers map[prometheus.Gatherer]bool // nil until there is an import
	// exported has the families that collectors have given to a registry. One that wraps a
	// collector may put a prefix before its names, but leaves the help alone.
	exported map[string]map[string]bool // names, by help
}

// claim notes an import of g, unless there is one. Functions and lists cannot be compared.
func (all *imports) claim(g prometheus.Gatherer) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.gatherers == nil {
		all.gatherers, all.exported = map[prometheus.Gatherer]bool{}, map[string]map[string]bool{}
	}
	if !reflect.ValueOf(g).Comparable() {
		return true
	}
	taken := all.gatherers[g]
	all.gatherers[g] = true
	return !taken
}

// any reports whether the manager has an import.
func (all *imports) any() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.gatherers != nil
}

func (all *imports) noteExported(sent families) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for i := 0; all.gatherers != nil && i < len(sent); i++ {
		f := &sent[i]
		if all.exported[f.help] == nil {
			all.exported[f.help] = map[string]bool{}
		}
		all.exported[f.help][f.name] = true
	}
}

func (all *imports) isExported(name, help string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	names := all.exported[help]
	for i := 0; names != nil && i < len(name); i++ {
		if names[name[i:]] {
			return true
		}
	}
	return false
}
