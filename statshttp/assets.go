package statshttp

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

//go:embed page
var pageFiles embed.FS

const indexName = "index.html"

// The system's own table is not asked: on Windows it can call scripts text/plain,
// which a browser refuses to run.
var assetTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

type asset struct {
	body []byte
	etag string
}

// loadAssets returns the page's files by name. Reading embedded files cannot fail.
func loadAssets() map[string]asset {
	assets := map[string]asset{}
	entries, _ := pageFiles.ReadDir("page")
	for _, entry := range entries {
		body, _ := pageFiles.ReadFile("page/" + entry.Name())
		sum := sha256.Sum256(body)
		assets[entry.Name()] = asset{body, fmt.Sprintf(`"%x"`, sum[:12])}
	}
	return assets
}

// serve has the browser ask each time, so that an upgrade never mixes old
// scripts with new.
func (a asset) serve(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", a.etag)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(a.body))
}

func (h *handler) servePage(w http.ResponseWriter, r *http.Request) {
	// Stripping "/stats" from "/stats" leaves the browser outside the folder that
	// the page's links are relative to. A proxy may have stripped more, so the
	// redirect is relative too, which http.Redirect would undo.
	if asked, err := url.ParseRequestURI(r.RequestURI); err == nil && asked.Path != "" && !strings.HasSuffix(asked.Path, "/") {
		w.Header().Set("Location", "./"+path.Base(asked.EscapedPath())+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	h.assets[indexName].serve(w, r, indexName)
}
