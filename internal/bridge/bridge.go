// Package bridge is what a manager offers to this project's bridges, and not to hosts.
package bridge

import (
	"context"
	"sync"
	"time"

	"github.com/statroll/statroll/internal/timeline"
)

// Hooks are the manager's own functions behind this package's.
type Hooks struct {
	Rename        func(from, to string) bool
	Subscriptions func() []Subscription
	Warn          func(message string, args ...any)
	After         func(time.Duration) <-chan time.Time // of its clock
}

// Link is embedded in a manager.
type Link struct {
	hooks  Hooks
	shared sync.Map // by a nil pointer to the value's type

	closing    context.Context
	beginClose context.CancelFunc

	mu      sync.Mutex    // guards these:
	waiters int           // calls that wait for the consumers
	hurried chan struct{} // closed while there are any
}

// Manager is a *manager.Manager, which this package may not import.
type Manager interface{ link() *Link }

func (l *Link) link() *Link { return l }

// Init sets up the link of a new manager.
func Init(m Manager, hooks Hooks) {
	l := m.link()
	l.hooks, l.hurried = hooks, make(chan struct{})
	l.closing, l.beginClose = context.WithCancel(context.Background())
}

// Rename gives a declared set a name that no set has, and reports whether it did. The set
// keeps its figures and its handles.
func Rename(m Manager, from, to string) bool { return m.link().hooks.Rename(from, to) }

// Subscription is a subscription's name, and the length of its shortest window.
type Subscription struct {
	Name   string
	Period time.Duration
}

// Subscriptions returns those that m has now.
func Subscriptions(m Manager) []Subscription { return m.link().hooks.Subscriptions() }

// Warn sends a message to m's Logger, and does not wait for that.
func Warn(m Manager, message string, args ...any) { m.link().hooks.Warn(message, args...) }

// Shared returns the manager's one T, which begins as the zero value. Parts of a bridge
// that are set up by separate calls find each other through it. A nil manager shares nothing.
func Shared[T any, M interface {
	comparable
	Manager
}](m M) *T {
	if m == *new(M) {
		return new(T)
	}
	value, _ := m.link().shared.LoadOrStore((*T)(nil), new(T))
	return value.(*T)
}

// BeginClose is the first step of a manager's Close.
func BeginClose(m Manager) { m.link().beginClose() }

// Closing returns a context that ends when the manager's Close begins.
func Closing(m Manager) context.Context { return m.link().closing }

// Hurry says that a call waits for the consumers, until it calls done.
func Hurry(m Manager) (done func()) {
	l := m.link()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiters++; l.waiters == 1 {
		close(l.hurried)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.waiters--; l.waiters == 0 {
			l.hurried = make(chan struct{})
		}
	}
}

// Pause holds a consumer up for d on the manager's clock, but not while anyone waits for it.
func Pause(ctx context.Context, m Manager, d time.Duration) {
	l := m.link()
	l.mu.Lock()
	hurried := l.hurried
	l.mu.Unlock()
	select {
	case <-l.hooks.After(d):
	case <-hurried:
	case <-l.closing.Done():
	case <-ctx.Done():
	}
}

// PeriodEnd returns the first end of a subscription's period after t, which is in the
// manager's zone.
func PeriodEnd(period time.Duration, t time.Time) time.Time {
	return timeline.Next(t, period, t.Location())
}

type contextKey struct{}

// NewContext returns the parent of the contexts that m gives to consumers and polls.
func NewContext(m Manager) context.Context {
	return context.WithValue(context.Background(), contextKey{}, m)
}

// FromContext returns the manager that called a consumer or a poll with ctx, or nil.
func FromContext(ctx context.Context) Manager {
	m, _ := ctx.Value(contextKey{}).(Manager)
	return m
}
