package episode

import (
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/internal/putbucket"
)

const (
	// SlowPut is the time from which a put counts as slow.
	SlowPut = 100 * time.Millisecond
	// leastSlowShare is the baseline of a broker with no slow puts.
	leastSlowShare = 0.001
)

// slowPuts finds when a broker's store was slow.
type slowPuts struct {
	share  *baseline
	bucket *logindex.Track
	// all and slow are of the minute in hand.
	all, slow float64
}

func newSlowPuts() slowPuts { return slowPuts{share: &baseline{measure: share, least: leastSlowShare}} }

// IsOfStore reports whether an episode is one of slow puts.
func (e *Episode) IsOfStore() bool { return e.Stat != nil && e.Stat.Name == logline.PutLatency }

// follow returns what takes the minutes of a track, or nil if it is no bucket of puts.
func (p *slowPuts) follow(t *logindex.Track) func(*totals.Totals) {
	if t.Series.Stat.Name != logline.PutLatency {
		return nil
	}
	p.bucket = t
	slow := slices.ContainsFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.Key == t.Series.Key && b.From >= SlowPut })
	return func(lines *totals.Totals) {
		if p.all += lines.Total(); slow {
			p.slow += lines.Total()
		}
	}
}

func (p *slowPuts) endMinute(end int64) {
	if p.all > 0 {
		p.share.add(newSample(end, p.slow/p.all, p.all))
	}
	p.all, p.slow = 0, 0
}

func (p *slowPuts) episodes() (found []*Episode) {
	p.share.finish(true)
	for _, x := range p.share.found {
		e := x.describe(newTrackEpisode(Slow, p.bucket, x.Range))
		e.Key, e.Size, found = "", x.sum, append(found, e)
	}
	return found
}
