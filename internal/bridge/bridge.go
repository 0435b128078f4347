// Package bridge is what a manager offers to this project's bridges, and not to hosts.
package bridge

import (
	"context"
	"sync"
)

// Link is embedded in a manager.
type Link struct {
	rename func(from, to string) bool
	shared sync.Map // by a nil pointer to the value's type
}

// Manager is a *manager.Manager, which this package may not import.
type Manager interface{ link() *Link }

func (l *Link) link() *Link { return l }

// NewLink returns the link of a manager that renames its sets with the given function.
func NewLink(rename func(from, to string) bool) Link { return Link{rename: rename} }

// Rename gives a declared set a name that no set has, and reports whether it did. The set
// keeps its figures and its handles.
func Rename(m Manager, from, to string) bool { return m.link().rename(from, to) }

// Shared returns the manager's one T, which begins as the zero value. Parts of a bridge
// that are set up by separate calls find each other through it.
func Shared[T any](m Manager) *T {
	value, _ := m.link().shared.LoadOrStore((*T)(nil), new(T))
	return value.(*T)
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
