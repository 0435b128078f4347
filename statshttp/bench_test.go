package statshttp_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

// BenchmarkPage makes each of the page's requests of a set of 100,000 keys, all
// of them written in every tick of the last minute and again since.
func BenchmarkPage(b *testing.B) {
	const keys = 100_000
	opts := statsset.Options{Labels: []string{"topic", "result"}, MaxKeys: keys}
	const rows = "rows?stat=S&limit=50&window="
	kinds := []struct {
		name     string
		declare  func(*rig) func(int64, ...string)
		requests [][2]string
	}{
		{"counter", func(r *rig) func(int64, ...string) { return r.Counter("S", opts).Add }, [][2]string{
			{"stats", "stats?window=trailing_minute"},
			{"top", rows + "trailing_minute"},
			{"since_start", rows + "since_start"},
			{"day", rows + "trailing_day"},
			{"middle_page", rows + "trailing_minute&offset=50000"},
			{"search", rows + "trailing_minute&search=Topic-77"},
			{"label", rows + "trailing_minute&label.result=result-7"},
			{"by", rows + "trailing_minute&by=result"},
			{"by_charted", rows + "trailing_minute&by=topic&top=5&history=true"},
			{"all_failures", "failures?window=trailing_minute"},
			{"failures_by", "failures?stat=S&window=trailing_minute&by=topic"},
			{"failures_charted", "failures?stat=S&window=trailing_minute&history=true"},
			{"changes", "changes?stat=S"},
			{"changes_by", "changes?stat=S&by=topic"},
			{"history", "history?stat=S&window=trailing_minute&key=topic-7@result-7"},
		}},
		{"gauge", func(r *rig) func(int64, ...string) { return r.Gauge("S", opts).Set }, [][2]string{
			{"stats", "stats?window=trailing_minute"},
			{"top", rows + "trailing_minute"},
			{"by_charted", rows + "trailing_minute&by=topic&top=5&history=true"},
			{"changes_by", "changes?stat=S&by=topic"},
		}},
		{"distribution", func(r *rig) func(int64, ...string) {
			d := r.Distribution("S", opts)
			return func(n int64, labels ...string) { d.Observe(float64(n), labels...) }
		}, [][2]string{
			{"stats", "stats?window=trailing_minute"},
			{"top", rows + "last_minute"},
			{"p99", rows + "last_minute&sort=p99"},
			{"since_start", rows + "since_start"},
		}},
	}
	for _, kind := range kinds {
		b.Run(kind.name, func(b *testing.B) {
			r := newRig(b, statshttp.Options{})
			record, random := kind.declare(r), rand.New(rand.NewPCG(1, 2))
			for tick := range 7 {
				if tick > 0 {
					r.run(10 * time.Second)
				}
				for i := range keys {
					record(random.Int64N(1000), fmt.Sprint("topic-", i/100), fmt.Sprint("result-", i%100))
				}
			}
			for _, request := range kind.requests {
				b.Run(request[0], func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if w := fetch(r.page, "/api/"+request[1]); w.Code != http.StatusOK {
							b.Fatal(w.Body)
						}
					}
				})
			}
		})
	}
}
