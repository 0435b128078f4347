// Package putbucket is the histogram of RocketMQ's [PAGECACHERT] line, for the kit
// that prints it and the reader that parses it.
package putbucket

import "time"

// Bucket is a bucket's name in the line, and the shortest latency that it holds.
type Bucket struct {
	Key  string
	From time.Duration
}

// All is the buckets, fastest first.
var All = [...]Bucket{
	{"<=0ms", 0},
	{"0~10ms", time.Millisecond},
	{"10~50ms", 10 * time.Millisecond},
	{"50~100ms", 50 * time.Millisecond},
	{"100~200ms", 100 * time.Millisecond},
	{"200~500ms", 200 * time.Millisecond},
	{"500ms~1s", 500 * time.Millisecond},
	{"1~2s", time.Second},
	{"2~3s", 2 * time.Second},
	{"3~4s", 3 * time.Second},
	{"4~5s", 4 * time.Second},
	{"5~10s", 5 * time.Second},
	{"10s~", 10 * time.Second},
}
