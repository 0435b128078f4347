// Package statsconfig sets up a manager's consumers from a YAML file, which may
// be a real storm.yaml. It reads these top-level keys, and ignores all others
// that do not start with "statroll.":
//
//	topology.metrics.consumer.register                    consumers of the sets not declared with Cluster
//	topology.builtin.metrics.bucket.size.secs             their period
//	storm.cluster.metrics.consumer.register               consumers of the sets declared with Cluster
//	storm.cluster.metrics.consumer.publish.interval.secs  their period
//	statroll.consumer.register                            consumers of every set's minute, hour and day
//
// The built-in classes are LoggingMetricsConsumer, LoggingClusterMetricsConsumer,
// HttpForwardingMetricsConsumer, StatsLogConsumer and SlogConsumer. The manual's
// page on consumers lists every key and limit.
package statsconfig

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// Options is what the host adds to a file. The zero value has the built-in
// classes, and puts logs in the working directory.
type Options struct {
	// Dir is where logs with a relative name go.
	Dir string
	// Classes holds the host's own classes. An entry's class is looked up by its
	// whole name and then by its last segment, before the built-in ones.
	Classes map[string]Class
	// Logger gets a SlogConsumer's records, and a warning from [Config.Apply] for
	// each ignored key that looks meant for this package. The default is [slog.Default].
	Logger *slog.Logger
}

// Class makes the consumer for one entry of a file. [Config.Apply] calls it.
type Class func(Entry) (Consumer, error)

// Entry is what a [Class] is told about its entry.
type Entry struct {
	// Name is the subscription's name: the last segment of the class, with "#2",
	// "#3" and so on when it repeats.
	Name string
	// Workers is the entry's parallelism.hint. Above 1, Consume must be safe for
	// concurrent use.
	Workers int
	// Argument stores the entry's argument in the value that into points to, by
	// the rules and `yaml` field tags of go.yaml.in/yaml/v3. If there is no
	// argument it does nothing.
	Argument func(into any) error
}

// Consumer is what a [Class] makes.
type Consumer struct {
	// Consume gets the reports, already filtered.
	Consume func(context.Context, *statsset.Report) error
	// Cleanup, if set, is called once: after the last report, or when Apply fails.
	Cleanup func() error
	// Subscribe, if set, is given an entry of statroll.consumer.register to subscribe in
	// place of Consume. If it succeeds, cleaning up is its work.
	Subscribe func(m *manager.Manager, opts manager.SubscribeOptions) error
}

// Config is a file that has been checked. It never changes, and is safe for
// concurrent use.
type Config struct {
	file    string // starts each error
	entries []*entry
	notices []string
	logger  *slog.Logger // nil for the default
}

// Load is [Parse] for the file at path.
func Load(path string, opts Options) (*Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("statsconfig: %w", err)
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("statsconfig: %w", err)
	}
	return parse("statsconfig: "+path, text, opts)
}

// Parse checks a file's text, and sets nothing up. The error has a line for each
// mistake, with its line number and key. The text may be up to 1 MiB long and 32
// levels deep, and hold 100,000 values with its aliases expanded.
func Parse(text []byte, opts Options) (*Config, error) { return parse("statsconfig", text, opts) }

func parse(file string, text []byte, opts Options) (*Config, error) {
	p := &parser{reader: reader{file: file}, opts: opts, repeats: map[string]int{}, logs: map[string]logFile{}}
	p.readTop(p.document(text))
	if err := p.err(); err != nil {
		return nil, err
	}
	return &Config{file, p.entries, p.notices, opts.Logger}, nil
}

// String describes the set-up for people, one consumer to a line. It leaves out
// what could be secret: a host's arguments, header values, and all of a URL but
// its host.
func (c *Config) String() string {
	lines := make([]string, len(c.entries))
	for i, e := range c.entries {
		lines[i] = e.String()
	}
	return strings.Join(lines, "\n")
}
