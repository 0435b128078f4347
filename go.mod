module github.com/statroll/statroll

go 1.25.0

require (
	github.com/benbjohnson/clock v1.3.5
	github.com/gofrs/flock v0.12.1
	github.com/puzpuzpuz/xsync/v3 v3.4.0
	github.com/stretchr/testify v1.12.1
	go.uber.org/atomic v1.11.0
	go.yaml.in/yaml/v3 v3.0.5
)

require golang.org/x/sys v0.22.0 // indirect
