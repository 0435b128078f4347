// Package e2e tests statroll against real programs: the page in Chromium, the
// collectors under Prometheus, and statsotel beside the SDK and the Collector's
// receiver. It is a module of its own, so that their
// drivers stay out of the root go.mod.
//
// A test whose program is not on PATH is skipped with a notice, or fails if the
// environment has CI=true.
package e2e
