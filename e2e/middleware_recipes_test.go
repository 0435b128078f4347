package e2e

import (
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/gorilla/mux"
	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
)

func TestTheManualsRecipeForChi(t *testing.T) {
	assert.Equal(t, userRoute, recordedRoute(t, func(m *manager.Manager) http.Handler {
		router := chi.NewRouter()
		router.Use(func(next http.Handler) http.Handler {
			return statshttp.Middleware(m, next, statshttp.MiddlewareOptions{})
		})
		router.Post(userRoute, nothing)
		return router
	}))
}

func TestTheManualsRecipeForGorilla(t *testing.T) {
	assert.Equal(t, userRoute, recordedRoute(t, func(m *manager.Manager) http.Handler {
		router := gorillaWith()
		route := func(r *http.Request) (template string) {
			if match := new(mux.RouteMatch); router.Match(r, match) && match.Route != nil {
				template, _ = match.Route.GetPathTemplate()
			}
			return template
		}
		handler := statshttp.Middleware(m, router, statshttp.MiddlewareOptions{Route: route})
		return handler
	}))
}
