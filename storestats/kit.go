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
	defer func() {
		if refusal := recover(); refusal != nil { // the manager refuses a declaration by panicking
			err = fmt.Errorf("storestats: %v", refusal)
		}
	}()
	broker := newBroker(m, opts)
	store, err := newStore(m, opts)
	if err != nil {
		return nil, err
	}
	daily, err := newDaily(m, opts)
	if err != nil {
		return nil, err
	}
	return &Kit{Broker: broker, Store: store, Daily: daily}, nil
}

// Put records a write in every stat that it belongs to.
func (k *Kit) Put(p Put) {
	switch {
	case k == nil:
	case p.Failed:
		k.Store.fail(p.Latency)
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
