package statsprom_test

import "github.com/prometheus/common/model"

// Some tests give the host a metric with a dot in its name. The oldest client_golang
// that this module supports allows that only on request; later ones do by default.
func init() {
	model.NameValidationScheme = model.UTF8Validation //nolint:staticcheck // deprecated in the later ones
}
