package charmhub

import (
	"io"
	"net/http"
	"sync"
)

// handlerTransport answers requests with a handler in this process, whatever their host.
type handlerTransport struct{ handler http.Handler }

func (t handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r = r.Clone(r.Context())
		r.Body = http.NoBody
	}
	body, pipe := io.Pipe()
	w := &pipedResponse{PipeWriter: pipe, header: http.Header{}, status: make(chan int, 1)}
	go func() { // ends when the caller has read or closed the body
		t.handler.ServeHTTP(w, r)
		w.WriteHeader(http.StatusOK)
		pipe.Close()
	}()
	return &http.Response{StatusCode: <-w.status, Header: http.Header{}, Body: body, Request: r}, nil
}

// pipedResponse streams a handler's reply. The client needs none of its headers.
type pipedResponse struct {
	*io.PipeWriter
	header  http.Header
	status  chan int
	started sync.Once
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) { w.started.Do(func() { w.status <- status }) }

func (w *pipedResponse) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.PipeWriter.Write(data)
}
