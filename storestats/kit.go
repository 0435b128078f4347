package storestats

import (
	"fmt"

	"github.com/statroll/statroll/manager"
)

// Kit is a broker's whole set of stats. Put and Get feed all three parts; the
// rarer events go to Broker.
type Kit struct {
	Broker *Broker
	Store  *Store
	Daily  *Daily
}

// New declares the kit's stats in m. It prints nothing until [Kit.OpenLogs] or a
// subscription of the host's says where. It fails if m is closed, or if one of the
// stats is already declared differently.
func New(m *manager.Manager, opts Options) (_ *Kit, err error) {
	defer refusalAsError(&err)
	broker := NewBroker(m, opts)
	store, err := NewStore(m, opts)
	if err != nil {
		return nil, err
	}
	daily, err := NewDaily(m, opts)
	if err != nil {
		return nil, err
	}
	return &Kit{Broker: broker, Store: store, Daily: daily}, nil
}

// refusalAsError is deferred by a constructor that returns an error, since the
// manager refuses a declaration by panicking.
func refusalAsError(err *error) {
	if refusal := recover(); refusal != nil {
		*err = fmt.Errorf("storestats: %v", refusal)
	}
}

// Put records a write in every stat that it belongs to.
func (k *Kit) Put(p Put) {
	switch {
	case k == nil:
	case p.Failed:
		k.Store.ObservePut(p.Latency)
		k.Store.AddFailures(1)
	default:
		k.Broker.put(&p)
		k.Store.put(int64(p.Messages), int64(p.Bytes), p.Latency)
	}
}

// Get records a read in every stat that it belongs to.
func (k *Kit) Get(g Get) {
	if k != nil {
		k.Broker.get(&g)
		k.Store.get(int64(g.Messages), g.Latency)
	}
}

// Runtime returns the store's runtime info with the daily marks. It may wait for
// a tick, so keep it off hot paths.
func (k *Kit) Runtime() Runtime {
	r := k.Store.Runtime()
	r.PutMarks, r.GetMarks = k.Daily.Marks()
	return r
}
