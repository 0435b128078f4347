package storestats

import (
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// BillingStat names one of RocketMQ's billing stats.
type BillingStat string

// The billing stats.
const (
	BillSends        BillingStat = "COMMERCIAL_SEND_TIMES"
	BillSendBytes    BillingStat = "COMMERCIAL_SEND_SIZE"
	BillReceives     BillingStat = "COMMERCIAL_RCV_TIMES"
	BillReceiveBytes BillingStat = "COMMERCIAL_RCV_SIZE"
	BillEmptyPolls   BillingStat = "COMMERCIAL_RCV_EPOLLS"
	BillSendBacks    BillingStat = "COMMERCIAL_SNDBCK_TIMES"
	BillDenials      BillingStat = "COMMERCIAL_PERM_FAILURES"
)

// Account is the key of a billing stat. Type is the host's word for the kind of
// use, such as "SEND_SUCCESS".
type Account struct{ Owner, Topic, Group, Type string }

// Billing is RocketMQ's billing stats. They exist only if the host makes one,
// and only the host feeds them.
type Billing struct {
	sets map[BillingStat]*statsset.Counter
}

// NewBilling declares the billing stats in m.
func NewBilling(m *manager.Manager, opts Options) *Billing {
	b := &Billing{sets: make(map[BillingStat]*statsset.Counter)}
	declare := func(stat BillingStat, unit, help string) {
		b.sets[stat] = m.Counter(string(stat), opts.keyed(unit, help, ownerLabel, topicLabel, groupLabel, typeLabel))
	}
	declare(BillSends, "", "Sends to charge for.")
	declare(BillSendBytes, unitBytes, "Bytes sent, to charge for.")
	declare(BillReceives, "", "Receives to charge for.")
	declare(BillReceiveBytes, unitBytes, "Bytes received, to charge for.")
	declare(BillEmptyPolls, "", "Empty polls to charge for.")
	declare(BillSendBacks, "", "Send-backs to charge for.")
	declare(BillDenials, "", "Requests refused for lack of permission.")
	return b
}

// Add records an amount of n, once. It ignores a stat that is not one of the
// constants.
func (b *Billing) Add(stat BillingStat, a Account, n int64) {
	if b == nil {
		return
	}
	if set := b.sets[stat]; set != nil {
		set.Add(n, a.Owner, a.Topic, a.Group, a.Type)
	}
}
