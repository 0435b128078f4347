package failure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOutcomeOfALabel(t *testing.T) {
	for want, labels := range map[Outcome]string{
		Failed: `status=500 status=503 code=502 status_class=5xx http.response.status_code=504 http.status_code=500 statusCode=599
			grpc_code=Unavailable grpc_code=DeadlineExceeded grpc_code=Unknown code=DataLoss grpc.status=INTERNAL
			rpc.grpc.status_code=2 rpc.grpc.status_code=14 rpc.response.status_code=UNKNOWN otel.status_code=ERROR
			error.type=*net.OpError error.type=_OTHER error.type=404 error=true error=disk_full exit_code=137 success=false
			result=error result=failed result=timeout result=timedOut outcome=SERVER_ERROR status=not_ok job_status=Failure
			result=FLUSH_DISK_TIMEOUT result=SERVICE_NOT_AVAILABLE rcode=SERVFAIL`,
		OK: `status=200 status=101 status=404 status=429 status=499 code=4xx error.type=499 error.type=context.Canceled
			grpc_code=OK grpc_code=Canceled grpc_code=NotFound grpc_code=FailedPrecondition rpc.grpc.status_code=0 rpc.grpc.status_code=5
			error= error=false error=none error=<nil> error_code=0 exception=None success=true
			result=ok result=success result=PUT_OK result=no_error outcome=CLIENT_ERROR rcode=NOERROR`,
		Unknown: `status=(other) error.type=(other) success=(other) grpc_code=(other)`,
		Untold: `route=/error tenant=500 country_code=503 tenant=(other) result=hit result=miss status=pending
			status=unknown code=14 code=5000 status= =500 level=error`,
	} {
		for label := range strings.FieldsSeq(labels) {
			name, value, _ := strings.Cut(label, "=")
			assert.Equal(t, want, Of(name, value), label)
			assert.True(t, want == Untold || IsLabel(name), label)
		}
	}
	assert.False(t, IsLabel("tenant"))
}

func TestARowFailsIfAnyLabelSaysSo(t *testing.T) {
	assert.Equal(t, Failed, max(Of("status", "200"), Of("error.type", "io.EOF")))
	assert.Equal(t, Failed, max(Of("status", "500"), Of("result", "(other)")))
	assert.Equal(t, Unknown, max(Of("status", "200"), Of("result", "(other)")))
	assert.Equal(t, OK, max(Of("client", "(other)"), Of("result", "ok")))
}

func TestErrorsFindTheirCalls(t *testing.T) {
	assert.Equal(t, []Pair{
		{Errors: "HTTP_ERRORS", Calls: "HTTP_REQUESTS"},
		{Errors: "caddy_http_request_errors_total", Calls: "caddy_http_requests_total"},
		{Errors: "prometheus_rule_evaluation_failures_total", Calls: "prometheus_rule_evaluations_total"},
		{Errors: "prometheus_notifications_errors_total", Calls: "prometheus_notifications_sent_total"},
		{Errors: "prometheus_tsdb_compactions_failed_total", Calls: "prometheus_tsdb_compactions_total"},
		{Errors: "etcd_server_health_failures", Calls: "etcd_server_health_success", Apart: true},
		{Errors: "etcd_server_proposals_failed_total"},
		{Errors: "CONSUME_FAILED_TPS", Calls: "CONSUME_OK_TPS", Apart: true},
		{Errors: "failedJobs", Calls: "jobs"},
		{Errors: "ERRORS", Calls: "CALLS"},
	}, Pairs(strings.Fields(`HTTP_ERRORS HTTP_REQUEST_BYTES HTTP_REQUESTS HTTP_PANICS
		caddy_http_request_errors_total caddy_http_requests_total
		prometheus_rule_evaluation_failures_total prometheus_rule_evaluations_total
		prometheus_notifications_errors_total prometheus_notifications_sent_total
		prometheus_tsdb_compactions_failed_total prometheus_tsdb_compactions_total
		etcd_server_health_failures etcd_server_health_success etcd_server_proposals_failed_total
		CONSUME_FAILED_TPS CONSUME_OK_TPS failedJobs jobs ERRORS CALLS STATROLL_POLL_FAULTS`)))
}
