package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

type pageFigures struct {
	Labels                                  map[string]string
	Time                                    time.Time
	Sum, Times, Value, Calls, Failed, Share float64
}

type pageReply struct {
	Rows    []pageFigures
	History map[string][]pageFigures
}

func TestThePageAndTheCommandAgreeOnOneRun(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.start(0)
	kept := func(unit string, labels ...string) statsset.Options {
		return statsset.Options{Labels: labels, Unit: unit, KeepMinutes: 60}
	}
	jobs, took := h.Counter("JOBS", kept("", "tenant", "queue", "result")), h.Distribution("CALL_TIME", kept("ms", "tenant", "status"))
	puts, putErrors := h.Counter("PUT_REQUESTS", kept("", "tenant")), h.Counter("PUT_ERRORS", kept("", "tenant", "code"))
	depth, delay := h.Gauge("DEPTH", kept("", "tenant", "queue")), h.Gauge("DELAY", kept("ms", "tenant", "queue"))
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(values ...string) string { return values[random.IntN(len(values))] }
	for range 20 {
		for range 100 {
			tenant, queue := oneOf("acme", "zenith", "a b"), oneOf("0", "1", "2")
			jobs.Add(1+random.Int64N(9), tenant, queue, oneOf("ok", "ok", "error", "timeout", "canceled", "skipped"))
			took.Observe(float64(random.IntN(500)), tenant, oneOf("200", "404", "499", "503"))
			puts.Add(10, tenant)
			putErrors.Add(random.Int64N(3), tenant, "500")
			depth.Set(random.Int64N(1000), tenant, queue)
			delay.Set(random.Int64N(1000), tenant, queue)
		}
		h.pass(time.Minute)
	}
	defer h.stop()

	page := statshttp.Handler(h.Manager, statshttp.Options{})
	ask := func(route string) (reply pageReply) {
		w := httptest.NewRecorder()
		page.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/"+route, nil))
		require.Equal(t, http.StatusOK, w.Code, w.Body.String())
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &reply))
		return reply
	}
	number := func(text string) float64 {
		v, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		return v
	}
	for _, log := range logNames {
		for _, minutes := range []int{5, 15} {
			command := func(args string) []row {
				since := fmt.Sprintf("2026-03-01T08:%02d:00", 20-minutes)
				return run(t, append(strings.Fields(args), "--since", since, "--format", "json", filepath.Join(h.dir, log))...).rows(t)
			}
			same := func(route, args, column string, figure func(pageFigures) float64) {
				ours, theirs := map[string]float64{}, map[string]float64{}
				for _, r := range ask(fmt.Sprintf("%s&by=tenant&minutes=%d", route, minutes)).Rows {
					ours[r.Labels["tenant"]] = figure(r)
				}
				for _, r := range command(args + " --by tenant") {
					theirs[strings.ReplaceAll(r["tenant"], `\x20`, " ")] = number(r[column])
				}
				require.Len(t, ours, 3)
				assert.InDeltaMapValues(t, ours, theirs, 1e-4, "%s of %s, in %d minutes of %s", column, args, minutes, log)
			}
			for _, stat := range []string{"JOBS", "CALL_TIME", "PUT_ERRORS"} {
				route, args := "failures?stat="+stat, "top --failures --stat "+stat
				same(route, args, "calls", func(f pageFigures) float64 { return f.Calls })
				same(route, args, "failed", func(f pageFigures) float64 { return f.Failed })
				same(route, args, "share", func(f pageFigures) float64 { return f.Share })
			}
			same("rows?stat=JOBS", "top --stat JOBS", "sum", func(f pageFigures) float64 { return f.Sum })
			same("rows?stat=CALL_TIME", "top --stat CALL_TIME", "times", func(f pageFigures) float64 { return f.Times })
			for _, gauge := range []string{"DEPTH", "DELAY"} {
				same("rows?stat="+gauge, "top --stat "+gauge, "value", func(f pageFigures) float64 { return f.Value })
			}

			plotted := command("plot --stat JOBS --label tenant=acme")
			points := ask(fmt.Sprintf("history?stat=JOBS&label.tenant=acme&minutes=%d", minutes)).History["minutes"]
			require.Len(t, points, minutes)
			require.Len(t, plotted, minutes)
			for i, point := range points {
				assert.Contains(t, plotted[i]["time"], point.Time.Format("15:04:05"))
				assert.InDelta(t, point.Sum, number(plotted[i]["sum"]), 0)
			}
		}
	}
}
