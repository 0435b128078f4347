package statshttp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
)

// refusal is an error with the status that it is answered with.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func serveJSON(w http.ResponseWriter, r *http.Request, serve route) {
	reply, err := serve(r)
	if err != nil {
		writeError(w, r, err)
		return
	}
	writeJSON(w, r, http.StatusOK, reply)
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	refused := &refusal{status: http.StatusInternalServerError}
	errors.As(err, &refused)
	writeJSON(w, r, refused.status, map[string]string{"error": err.Error()})
}

func writeJSON(w http.ResponseWriter, r *http.Request, status int, reply any) {
	body, err := json.Marshal(reply)
	if err != nil {
		writeError(w, r, err)
		return
	}
	body = append(body, '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if r.Method != http.MethodHead {
		_, _ = w.Write(body) // the client has gone
	}
}
