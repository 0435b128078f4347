package statshttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

func ExampleForward() {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var report struct {
			Source map[string]string
			Stats  []struct{ Rows json.RawMessage }
		}
		if err := json.NewDecoder(r.Body).Decode(&report); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Println(report.Source["host"], string(report.Stats[0].Rows))
	}))
	defer receiver.Close()

	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock, Source: map[string]string{"host": "broker-a"}})
	if err != nil {
		log.Fatal(err)
	}
	forward, err := statshttp.Forward(receiver.URL, statshttp.ForwardOptions{
		Header:  http.Header{"Authorization": {"Bearer example"}},
		Timeout: 5 * time.Second,
	})
	if err != nil {
		log.Fatal(err)
	}
	err = m.Subscribe("collector", forward, manager.SubscribeOptions{Period: 15 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	m.Start()

	m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}}).Add(20, "orders")
	mock.Add(5 * time.Second)
	if err := m.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: broker-a [{"key":"orders","labels":{"topic":"orders"},"sum":20,"times":1,"tps":4,"avg":20}]
}
