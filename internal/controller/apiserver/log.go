package apiserver

import (
	"context"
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
}

// logQuery is the query of a log stream; see params.LogMessage.
type logQuery struct {
	url.Values
	level          loggo.Level
	backlog        int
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
	return level >= q.level &&
		q.passes("Entity", func(pattern string) bool { ok, _ := path.Match(pattern, m.Tag); return ok }) &&
		q.passes("Module", func(module string) bool { return strings.HasPrefix(m.Module+".", module+".") })
}

func (q logQuery) passes(filter string, match func(string) bool) bool {
	include, exclude := q.Values["include"+filter], q.Values["exclude"+filter]
	return (len(include) == 0 || slices.ContainsFunc(include, match)) && !slices.ContainsFunc(exclude, match)
}

func (s *server) streamLog(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	q, err := parseLogQuery(r.URL.Query())
	if err != nil {
		return err
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has already sent an error response
	}
	ctx := socket.CloseRead(r.Context())
	send := func(m params.LogMessage) error {
		ctx, cancel := context.WithTimeout(ctx, stallTimeout)
		defer cancel()
		return wsjson.Write(ctx, socket, m)
	}

	// Until the reader reaches the end of the log, keep the latest q.backlog messages and send nothing.
	var backlog []params.LogMessage
	live := q.replay
	err = s.Logs.Read(ctx, session.Model.UUID, func(m params.LogMessage) error {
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
	if err != nil {
		s.Logger.Debugf("the log stream to %s has ended: %v", r.RemoteAddr, err)
		_ = socket.CloseNow()
	} else {
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
	return nil
}
