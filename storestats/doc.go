// Package storestats is the broker kit: RocketMQ's statistics under RocketMQ's
// names, for one call per put and one per get.
//
// [New] returns a [Kit] with three parts: the [Broker]'s stats by topic, queue and
// group, the [Store]'s rates and latencies, and the [Daily] totals. [Client] has a
// consumer's stats, and [Billing] those for charging. All are ordinary sets of the
// manager, so its reads, subscriptions and history file cover them.
//
// Everything is safe for concurrent use. Recording never fails. It does not
// allocate for a key that exists, except as a queue enters the cache of handles.
// Names are copied on first use, so they may point into a network buffer. A
// negative latency counts as 0. After the manager's Close, writes are harmless and
// reads still work. A nil Kit, or any nil part or handle, ignores writes. On a nil
// manager, everything works and keeps nothing.
//
// If one of its stats is already declared differently, [New] returns an error.
// [NewClient] and [NewBilling] panic, as the manager does.
package storestats
