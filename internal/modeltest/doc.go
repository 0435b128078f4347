// Package modeltest runs seeded workloads through the engine's public API and
// through a plain model, and compares every output: reports, lines, JSON Lines,
// reads, the page's JSON and Prometheus.
//
// The model keeps every value in maps, one for each window. Where the contract
// leaves the engine a choice, such as which idle key to give up, the model looks
// at what the engine chose, checks that it was allowed, and follows it.
//
// To cover a new feature:
//
//	an option            add a set to declarations, in workload_test.go
//	a call               add a row to operations, there too
//	who gets a place     admit and expire, in keys_test.go
//	a folded row         fold, in folded_test.go
//	a figure             figures and its expect, in figures_test.go
//	a gauge's range      levels, in levels_test.go
//	a consumer's fault   upset, in unsteady_test.go
//	a window             calendar, in calendar_test.go, and its view
//
// A failure names its seed and the steps before it. To run it alone, or more seeds:
//
//	go test ./internal/modeltest -run 'TestModel/seed=7$'
//	go test ./internal/modeltest -seeds 200
package modeltest
