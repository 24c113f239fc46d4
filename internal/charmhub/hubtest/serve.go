package hubtest

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Route is a kind of request.
type Route string

// The routes.
const (
	Refresh   Route = "refresh"
	Info      Route = "info"
	Find      Route = "find"
	Libraries Route = "libraries"
	Download  Route = "download"
)

// Fault is a way to misbehave for one request. Set one of Status, HangUp, CutShort, Corrupt and Redirect.
type Fault struct {
	Status     int    // answers with this status, and no JSON
	RetryAfter string // is sent with Status
	HangUp     bool   // closes the connection without a reply
	CutShort   bool   // closes the connection halfway through the reply
	Corrupt    bool   // changes a byte of the reply, so that a download has the wrong hash
	Redirect   bool   // sends the client to the same URL again, with 307
}

// Fail makes the next requests of a route misbehave, one for each fault.
func (h *Hub) Fail(route Route, faults ...Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faults[route] = append(h.faults[route], faults...)
}

// Requests counts the requests of the given routes so far, or of all routes if none is given.
func (h *Hub) Requests(routes ...Route) (total int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for route, count := range h.requests {
		if len(routes) == 0 || slices.Contains(routes, route) {
			total += count
		}
	}
	return total
}

// object is a JSON object. The stand-in has no types for replies, so that it cannot share a mistake with the client.
type object = map[string]any

// refusal is an error for a whole request.
type refusal struct {
	status        int
	code, message string
}

func malformed(code, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

func (h *Hub) endpoint(route Route, answer func(*http.Request) (object, *refusal)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		h.mu.Lock()
		reply, refused := answer(r)
		h.mu.Unlock()
		if refused != nil {
			status = refused.status
			reply = object{"error-list": []object{{"code": refused.code, "message": refused.message}}}
		}
		if status == http.StatusBadRequest {
			h.t.Errorf("the hub got a malformed request, %s %s: %s", r.Method, r.URL, refused.message)
		}
		data, err := json.Marshal(reply)
		if err != nil {
			h.t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		h.send(w, r, route, status, data)
	}
}

func (h *Hub) download(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	data, ok := h.blobs[strings.TrimPrefix(r.URL.Path, "/")]
	h.mu.Unlock()
	if !ok || r.FormValue("token") == "" {
		http.NotFound(w, r)
		return
	}
	h.send(w, r, Download, http.StatusOK, data)
}

// send counts a request, and answers it with the route's next fault, if any.
func (h *Hub) send(w http.ResponseWriter, r *http.Request, route Route, status int, data []byte) {
	var fault Fault
	h.mu.Lock()
	h.requests[route]++
	if faults := h.faults[route]; len(faults) > 0 {
		fault, h.faults[route] = faults[0], faults[1:]
	}
	h.mu.Unlock()
	switch {
	case fault.Status != 0:
		if fault.RetryAfter != "" {
			w.Header().Set("Retry-After", fault.RetryAfter)
		}
		http.Error(w, "<html>not now</html>", fault.Status)
		return
	case fault.Redirect:
		http.Redirect(w, r, r.URL.RequestURI(), http.StatusTemporaryRedirect)
		return
	case fault.HangUp:
		panic(http.ErrAbortHandler)
	case fault.Corrupt:
		data = slices.Clone(data)
		data[len(data)/2] ^= 1
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	if fault.CutShort {
		_, _ = w.Write(data[:len(data)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(data)
}

// offerFile makes data available for download, and describes it. As on the service, only resources have a SHA-384.
func (h *Hub) offerFile(name string, data []byte, isResource bool) object {
	h.blobs[name] = data
	file := object{
		"url": h.URL + "/api/v1/charms/download/" + name, "size": len(data),
		"hash-sha-256": fmt.Sprintf("%x", sha256.Sum256(data)),
	}
	if isResource {
		file["hash-sha-384"] = fmt.Sprintf("%x", sha512.Sum384(data))
	}
	return file
}

// pick returns the parts of a value that the dotted fields select.
func pick(value any, fields []string) any {
	if slices.Contains(fields, "") {
		return value
	}
	switch value := value.(type) {
	case []object:
		picked := []any{}
		for _, item := range value {
			picked = append(picked, pick(item, fields))
		}
		return picked
	case object:
		picked := object{}
		for key, child := range value {
			var below []string
			for _, field := range fields {
				if first, rest, _ := strings.Cut(field, "."); first == key {
					below = append(below, rest)
				}
			}
			if len(below) > 0 {
				picked[key] = pick(child, below)
			}
		}
		return picked
	}
	return value
}

// checkFields refuses a field that is neither known nor the parent of a known one.
func checkFields(fields, known []string) *refusal {
	for _, field := range fields {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k+".", field+".") }) {
			return malformed("api-error", "unknown field %q", field)
		}
	}
	return nil
}

// decode reads a request's JSON, and refuses keys that v lacks.
func decode(r *http.Request, v any) *refusal {
	if kind := r.Header.Get("Content-Type"); kind != "application/json" {
		return malformed("api-error", "the content type is %q", kind)
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		return malformed("api-error", "%v", err)
	}
	return nil
}
