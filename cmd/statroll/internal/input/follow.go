package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

// pollEvery is how often a Follower looks at its file.
const pollEvery = 200 * time.Millisecond

// Follower reads a live log by name, across renaming, deletion and truncation.
type Follower struct {
	path   string
	file   *os.File
	chunks *Chunker
	buf    []byte
	// start is the first bytes of the file. They change when it is truncated,
	// even if it has outgrown its old size by the next look.
	start []byte
	// midLine is set when reading began inside a line.
	midLine bool
}

// Follow opens path, to read on from its end or from its start.
func Follow(path string, fromStart bool) (*Follower, error) {
	f := &Follower{path: path}
	if err := f.open(); err != nil || fromStart {
		return f, err
	}
	f.truncated()
	// Starting on the last byte shows whether a line is half written.
	_, err := f.file.Seek(-1, io.SeekEnd)
	f.midLine = err == nil
	return f, nil
}

func (f *Follower) open() error {
	// Unlike os.Open, this lets the writer rename the file on Windows.
	file, err := os.OpenInRoot(filepath.Split(realPath(f.path)))
	if err != nil {
		return &os.PathError{Op: "open", Path: f.path, Err: errors.Unwrap(err)}
	}
	if f.file != nil {
		_ = f.file.Close()
	}
	f.file, f.chunks, f.start, f.midLine = file, NewChunker(nulDropper{file}), nil, false
	return nil
}

// Run hands new lines to use as they are written, until ctx ends or use fails,
// and then closes the file. The text ends in a newline, except for what was
// left unfinished in a file that is gone.
func (f *Follower) Run(ctx context.Context, use func(text []byte) error) error {
	defer func() { _ = f.file.Close() }()
	for {
		// Asked before reading, so that the old file is read to its very end.
		replaced, truncated := f.replaced(), f.truncated()
		if !truncated {
			if err := f.drain(ctx, use); err != nil {
				return err
			}
		}
		if rest := f.chunks.Rest(); (replaced || truncated) && f.open() == nil {
			if err := use(rest); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
	}
}

func (f *Follower) drain(ctx context.Context, use func([]byte) error) error {
	for ctx.Err() == nil {
		text, readErr := f.chunks.Next(f.buf)
		if f.buf = text; f.midLine && len(text) > 0 {
			_, text, _ = bytes.Cut(text, []byte("\n"))
			f.midLine = false
		}
		if err := use(text); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
	return nil
}

// replaced reports whether the name now leads to another file with text in it.
// Until then the writer may still be using the old one.
func (f *Follower) replaced() bool {
	named, err := os.Stat(f.path)
	if err != nil {
		return false
	}
	held, err := f.file.Stat()
	return err == nil && !os.SameFile(named, held) && named.Size() > 0
}

func (f *Follower) truncated() bool {
	start := make([]byte, 256)
	n, _ := f.file.ReadAt(start, 0)
	offset, _ := f.file.Seek(0, io.SeekCurrent)
	if info, err := f.file.Stat(); err == nil && info.Size() < offset || !bytes.HasPrefix(start[:n], f.start) {
		return true
	}
	f.start = start[:n]
	return false
}
