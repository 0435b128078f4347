package subscriberstats_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/subscriberstats"
)

func TestWithoutStatsTheHostsWorkGoesOn(t *testing.T) {
	for _, s := range []*subscriberstats.Subscriber{nil, subscriberstats.New(nil, subscriberstats.Options{})} {
		s.AddTopic("catalog")
		s.Registered("r", "s")
		s.Heartbeat("r")
		s.ConnectionLost()
		s.RegistrationFailed()
		s.SkipUpdate()
		called := false
		update := s.BeginUpdate("catalog")
		update.Process("catalog", func() { called = true })
		update.End()
		assert.True(t, called)
		if s != nil {
			assert.Zero(t, s.Snapshot().SkippedUpdates)
		}
	}
}
