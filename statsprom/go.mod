module github.com/statroll/statroll/statsprom

go 1.25.0

require (
	github.com/prometheus/client_golang v1.17.0
	github.com/prometheus/client_model v0.6.0
	github.com/prometheus/common v0.44.0
	github.com/prometheus/otlptranslator v1.0.0
	github.com/statroll/statroll v0.0.0-20261231071655-10714db7fbd9
	github.com/stretchr/testify v1.12.1
	google.golang.org/protobuf v1.32.0
)

require (
	github.com/benbjohnson/clock v1.3.5 // indirect
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.2.0 // indirect
	github.com/gofrs/flock v0.12.1 // indirect
	github.com/golang/protobuf v1.5.3 // indirect
	github.com/matttproud/golang_protobuf_extensions v1.0.4 // indirect
	github.com/prometheus/procfs v0.11.1 // indirect
	github.com/puzpuzpuz/xsync/v3 v3.4.0 // indirect
	go.uber.org/atomic v1.11.0 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sys v0.22.0 // indirect
)
