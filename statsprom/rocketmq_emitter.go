package statsprom

import "math"

// emitter makes the exporter's series for one broker.
type emitter struct {
	declared rocketMQFamilies
	tables   map[string]*table
	// These and the values given to gauge have been through labelValue.
	cluster, broker, addr string
	runtimeLabels         []string
}

func newEmitter(declared rocketMQFamilies) *emitter {
	return &emitter{declared: declared, tables: map[string]*table{}}
}

func (e *emitter) gauge(name string, v float64, labels ...string) {
	if math.IsNaN(v) || math.IsInf(v, 0) { // the host's ratio of an empty disk
		return
	}
	e.table(name).add(v, labels...)
}

func (e *emitter) table(name string) *table {
	if e.tables[name] == nil {
		e.tables[name] = newTable(e.declared[name].labels)
	}
	return e.tables[name]
}

// families returns what has been emitted.
func (e *emitter) families() (all families) {
	for name, t := range e.tables {
		all = append(all, t.family(rocketMQPrefix+name, e.declared[name].help, e.declared[name].kind))
	}
	return all.withSeries()
}

// keyed sends a series whose labels begin with the cluster and the broker.
func (e *emitter) keyed(name string, v float64, key ...string) {
	e.gauge(name, v, append(append(make([]string, 0, 4), e.cluster, e.broker), key...)...)
}

func (e *emitter) runtime(name string, v float64) {
	e.gauge(runtimePrefix+name, v, e.runtimeLabels...)
}
