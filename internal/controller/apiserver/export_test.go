package apiserver

import "net/http"

type patterns []string

func (p *patterns) Handle(pattern string, _ http.Handler) { *p = append(*p, pattern) }

// Routes returns the pattern of every route.
func Routes() []string {
	var all patterns
	(&server{}).addRoutes(&all)
	return all
}
