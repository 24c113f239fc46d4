package charmhub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/version"
)

// The rules for repeating a request are Juju's.
const (
	busyAttempts = 3
	busyDelay    = 10 * time.Second
	longestDelay = 10 * time.Minute
	hangUpDelay  = 3 * time.Second
)

const maxReplySize = 32 << 20

// call sends a request to the hub's API, and decodes the reply. It is a POST if there is a request.
func (c *Client) call(ctx context.Context, path string, request, reply any) error {
	var body []byte
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	return c.fetch(ctx, c.root+path, header, body, func(r io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(r, maxReplySize))
		if err != nil {
			return err
		}
		if refusal := refusalIn(data); refusal != nil {
			return refusal
		}
		if err := json.Unmarshal(data, reply); err != nil {
			return fmt.Errorf("%s did not answer as a hub does, so check charmhub-url: %w", c, err)
		}
		return nil
	})
}

// refusalIn returns the first error that a reply lists, if any.
func refusalIn(data []byte) *hubError {
	var reply errorReply
	if json.Unmarshal(data, &reply) != nil || len(reply.ErrorList) == 0 {
		return nil
	}
	return &reply.ErrorList[0]
}

// fetch calls read with the body of a successful reply. If the connection is cut, it may call read once more.
func (c *Client) fetch(ctx context.Context, url string, h http.Header, body []byte, read func(io.Reader) error) error {
	busy, hungUp := 0, false
	for {
		err := c.attempt(ctx, url, h, body, read)
		var delay time.Duration
		status, _ := errors.AsType[*statusError](err)
		lost, _ := errors.AsType[connectionError](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case status != nil && status.isTemporary():
			busy, delay = busy+1, status.retryAfter
			if delay > longestDelay {
				return fmt.Errorf("%w; try again in %v", err, delay.Round(time.Second))
			} else if busy == busyAttempts {
				return fmt.Errorf("%w, %d times; try again later", err, busy)
			}
		case lost.isHangUp() && !hungUp:
			hungUp, delay = true, hangUpDelay
		case lost.error != nil:
			return fmt.Errorf("%w at %s: %w; check the network and the proxy settings, "+
				`or set charmhub-url to a directory that "plenum download" has filled`, ErrUnreachable, c, err)
		default:
			return err
		}
		if err := c.cfg.Wait(ctx, delay, err); err != nil {
			return err
		}
	}
}

func (c *Client) attempt(ctx context.Context, to string, h http.Header, body []byte, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, to, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = h.Clone()
	request.Header.Set("User-Agent", "Plenum/"+version.Current)
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return connectionError{failed.Err} // without the URL, which may hold a token
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	silence := time.AfterFunc(silenceTimeout, func() { cancel(fmt.Errorf("nothing arrived for %v", silenceTimeout)) })
	defer silence.Stop()
	reply := watchedReader{response.Body, silence}
	if response.StatusCode != http.StatusOK {
		data, _ := io.ReadAll(io.LimitReader(reply, 1<<20)) // the status is the error, whatever follows it
		return &statusError{response.StatusCode, refusalIn(data), retryAfter(response.Header)}
	}
	return read(reply)
}

// watchedReader restarts a timer whenever data arrives, and marks its errors as the connection's.
type watchedReader struct {
	r       io.Reader
	silence *time.Timer
}

func (w watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.silence.Reset(silenceTimeout)
	if err != nil && err != io.EOF {
		err = connectionError{err}
	}
	return n, err
}

// connectionError is a failure to send a request or to receive all of its reply.
type connectionError struct{ error }

func (e connectionError) Error() string {
	if e.isHangUp() {
		return "the connection was cut"
	}
	return e.error.Error()
}

func (e connectionError) isHangUp() bool {
	return errors.Is(e.error, io.EOF) || errors.Is(e.error, io.ErrUnexpectedEOF) ||
		errors.Is(e.error, syscall.ECONNRESET) || errors.Is(e.error, syscall.EPIPE)
}

// statusError is a reply other than 200.
type statusError struct {
	status     int
	refusal    *hubError // nil if the reply is not the hub's JSON
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	if e.refusal != nil {
		return e.refusal.Error()
	}
	return fmt.Sprintf("the hub answered %d %s", e.status, http.StatusText(e.status))
}

func (e *statusError) Is(target error) bool {
	return target == ErrNotFound && e.status == http.StatusNotFound
}

func (e *statusError) isTemporary() bool {
	switch e.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func retryAfter(h http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(h.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(when), 0)
	}
	return busyDelay
}
