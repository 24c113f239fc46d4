package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const maxBacklog = 100_000

var logParameters = []string{
	"backlog", "replay", "noTail", "level", "includeEntity", "excludeEntity", "includeModule", "excludeModule",
	"includeLabel", "excludeLabel", "maxLines",
}

// logQuery is the query of a log stream; see params.LogMessage.
type logQuery struct {
	url.Values
	level          loggo.Level
	backlog        int
	maxLines       uint64 // 0 for no limit
	replay, follow bool
}

func parseLogQuery(values url.Values) (q logQuery, err error) {
	for key := range values {
		if !slices.Contains(logParameters, key) {
			return q, fmt.Errorf("%w: the parameter %q of the log is not supported", rpc.BadRequest, key)
		}
	}
	q = logQuery{Values: values, replay: values.Get("replay") == "true", follow: values.Get("noTail") != "true"}
	if text := values.Get("backlog"); text != "" {
		if q.backlog, err = strconv.Atoi(text); err != nil || q.backlog < 0 || q.backlog > maxBacklog {
			return q, fmt.Errorf("%w: the backlog %q is not a number from 0 to %d", rpc.BadRequest, text, maxBacklog)
		}
	}
	if text := values.Get("maxLines"); text != "" {
		if q.maxLines, err = strconv.ParseUint(text, 10, 64); err != nil {
			return q, fmt.Errorf("%w: maxLines %q is not a number of lines", rpc.BadRequest, text)
		}
	}
	if text := values.Get("level"); text != "" {
		var known bool
		if q.level, known = loggo.ParseLevel(text); !known {
			return q, fmt.Errorf("%w: unknown log level %q", rpc.BadRequest, text)
		}
	}
	return q, nil
}

func (q logQuery) matches(m params.LogMessage) bool {
	level, _ := loggo.ParseLevel(m.Level)
	return level >= q.level && !q.Has("includeLabel") &&
		q.passes("Entity", func(pattern string) bool { ok, _ := path.Match(pattern, m.Tag); return ok }) &&
		q.passes("Module", func(module string) bool { return strings.HasPrefix(m.Module+".", module+".") })
}

func (q logQuery) passes(filter string, match func(string) bool) bool {
	include, exclude := q.Values["include"+filter], q.Values["exclude"+filter]
	return (len(include) == 0 || slices.ContainsFunc(include, match)) && !slices.ContainsFunc(exclude, match)
}

// errEnough ends a stream that has sent its maxLines.
var errEnough = errors.New("enough lines")

// openLog sends a stream's first message, which says whether the query is accepted.
func openLog(ctx context.Context, socket *websocket.Conn, refusal error) error {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	return wsjson.Write(ctx, socket, params.OutcomeOf(refusal)) // ends with the newline that clients need
}

func (s *server) streamLog(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	// Juju's Go client, which alone sends an Origin, looks for a refusal in the stream. The others would miss it there.
	q, refusal := parseLogQuery(r.URL.Query())
	if refusal != nil && r.Header.Get("Origin") == "" {
		return refusal
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"localhost"}})
	if err != nil {
		return nil // Accept has already sent an error response
	}
	ctx := socket.CloseRead(r.Context())
	if err = openLog(ctx, socket, refusal); err == nil && refusal == nil {
		err = s.sendLog(ctx, socket, session.Model.UUID, q)
	}
	if err != nil && !errors.Is(err, errEnough) {
		s.Logger.Debugf("the log stream to %s has ended: %v", r.RemoteAddr, err)
		_ = socket.CloseNow()
	} else {
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
	return nil
}

func (s *server) sendLog(ctx context.Context, socket *websocket.Conn, model string, q logQuery) error {
	var sent uint64
	send := func(m params.LogMessage) error {
		ctx, cancel := context.WithTimeout(ctx, stallTimeout)
		defer cancel()
		if err := wsjson.Write(ctx, socket, m); err != nil {
			return err
		}
		sent++
		if sent == q.maxLines {
			return errEnough
		}
		return nil
	}

	// Until the reader reaches the end of the log, keep the latest q.backlog messages and send nothing.
	var backlog []params.LogMessage
	live := q.replay
	return s.Logs.Read(ctx, model, func(m params.LogMessage) error {
		switch {
		case !q.matches(m):
		case live:
			return send(m)
		default:
			backlog = append(backlog, m)
			backlog = backlog[max(0, len(backlog)-q.backlog):]
		}
		return nil
	}, func() (bool, error) {
		for _, m := range backlog {
			if err := send(m); err != nil {
				return false, err
			}
		}
		backlog, live = nil, true
		return q.follow, nil
	})
}
