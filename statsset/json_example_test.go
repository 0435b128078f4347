package statsset_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// A receiver of forwarded reports takes a quantile over two servers.
func ExampleReport_UnmarshalJSON() {
	const head = `{"window":"minute","seconds":60,"stats":[{"stat":"RT","kind":"distribution","total":`
	bodies := [][]byte{
		[]byte(head + `{"sum":190,"times":95,"min":2,"max":2,"last":2,"histogram":[[2,95]]}}]}`),
		[]byte(head + `{"sum":220,"times":5,"min":40,"max":60,"last":40,"histogram":[[40,4],[60,1]]}}]}`),
	}
	var fleet statsitem.Summary
	for _, body := range bodies {
		var r statsset.Report
		if err := json.Unmarshal(body, &r); err != nil {
			log.Fatal(err)
		}
		fleet = fleet.Merge(r.Stat("RT").Total)
	}
	fmt.Println(fleet.Times(), fleet.Quantile(0.99))
	// Output: 100 40
}
