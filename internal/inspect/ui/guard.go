package ui

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// guard keeps other users and other web pages away from next, which it serves
// under /TOKEN/. The token is in the path, since a cookie would also be sent to
// every other server on loopback.
func guard(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for key, value := range headers {
			w.Header().Set(key, value)
		}
		if reason := rejectionReason(r, token); reason != "" {
			http.Error(w, "cannot show the page: "+reason, http.StatusForbidden)
		} else if r.URL.Path == "/"+token {
			http.Redirect(w, r, r.URL.Path+"/", http.StatusFound)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func rejectionReason(r *http.Request, token string) string {
	given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	// Any other host name may come from DNS rebinding. The port is not checked, since it may be a tunnel's.
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		return "the host is not a loopback address"
	case origin != "" && origin != "http://"+r.Host, site != "" && site != "none" && site != "same-origin":
		return "the request came from another page; paste the URL into the address bar"
	case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
		return "the token is wrong; use the whole URL that the command printed"
	}
	return ""
}
