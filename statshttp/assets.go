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

// The system's own table is not asked: on Windows it can call scripts text/plain,
// which a browser refuses to run.
var assetTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// serveAsset reports whether the page has such a file. It has the browser ask each time, so
// that an upgrade never mixes old scripts with new.
func serveAsset(w http.ResponseWriter, r *http.Request, name string) (found bool) {
	body, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		return false
	}
	sum := sha256.Sum256(body)
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
	return true
}

func servePage(w http.ResponseWriter, r *http.Request) {
	// Stripping "/stats" from "/stats" leaves the browser outside the folder that
	// the page's links are relative to. A proxy may have stripped more, so the
	// redirect is relative too, which http.Redirect would undo.
	if asked, err := url.ParseRequestURI(r.RequestURI); err == nil && asked.Path != "" && !strings.HasSuffix(asked.Path, "/") {
		w.Header().Set("Location", "./"+path.Base(asked.EscapedPath())+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	serveAsset(w, r, "index.html")
}
