package main

import (
	"errors"
	"time"
)

// entry identifies one key's amount in one minute of one run of the server.
type entry struct {
	run   string
	start time.Time
	key   string
}

// ledger stands for a database table whose primary key is an entry.
type ledger struct {
	seen   map[entry]bool
	owed   map[string]int64
	failAt int // if positive, the insert with this number fails
}

// insertOnce charges a tenant, unless the entry is already there.
func (l *ledger) insertOnce(e entry, tenant string, units int64) error {
	if l.failAt--; l.failAt == 0 {
		return errors.New("the database is down")
	}
	if !l.seen[e] {
		l.seen[e] = true
		l.owed[tenant] += units
	}
	return nil
}
