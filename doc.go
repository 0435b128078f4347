// Package statroll is an in-process stats engine for broker-like servers. It
// keeps minute, hour and day windows per stat and key, and prints lines that
// add up to exactly what was recorded.
//
// [Open] is the usual set-up, and with the aliases here it needs no other
// import. For any other set-up, start with
// [github.com/statroll/statroll/manager], which owns the stats, and
// [github.com/statroll/statroll/statslog], which prints them.
package statroll
