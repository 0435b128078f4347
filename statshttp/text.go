package statshttp

import (
	"maps"
	"net/http"
	"sync"
	"time"
)

const textTimeout = 2 * time.Second

// textSource serves one of the host's callbacks. Requests share the call in
// progress, so a stuck callback holds one goroutine however often it is asked.
type textSource struct {
	name string // of the option
	fill func() map[string]string

	mu      sync.Mutex
	running *textCall
}

type textCall struct {
	done chan struct{}
	text map[string]string
	err  error
}

func (s *textSource) serve(r *http.Request) (any, error) {
	if err := parseParams(r).err; err != nil {
		return nil, err
	}
	call := s.join()
	select {
	case <-call.done:
		return call.text, call.err
	case <-r.Context().Done():
		return nil, refuse(http.StatusServiceUnavailable, "the request ended before the host's %s callback", s.name)
	case <-time.After(textTimeout):
		return nil, refuse(http.StatusServiceUnavailable, "the host's %s callback has not returned in %v", s.name, textTimeout)
	}
}

func (s *textSource) join() *textCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = &textCall{done: make(chan struct{}), text: map[string]string{}}
		go s.run(s.running)
	}
	return s.running
}

func (s *textSource) run(call *textCall) {
	defer func() {
		if cause := recover(); cause != nil {
			call.err = refuse(http.StatusInternalServerError, "the host's %s callback panicked: %v", s.name, cause)
		}
		s.mu.Lock()
		s.running = nil
		s.mu.Unlock()
		close(call.done)
	}()
	maps.Copy(call.text, s.fill())
}
