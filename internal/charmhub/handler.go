package charmhub

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// Handler serves a directory in the hub's protocol. servedAt is the URL of the hub's root, whose path the handler
// expects on each request. The handler packs source projects into cacheDir, and never writes to dir.
//
// Its replies have every field that it knows, whichever were asked for.
func Handler(dir, cacheDir, servedAt string) http.Handler {
	d := directory{dir, cache(cacheDir), servedAt}
	mux := http.NewServeMux()
	mux.Handle("POST /v2/charms/refresh", serveJSON(d.refresh))
	mux.Handle("GET /v2/charms/info/{name}", serveJSON(d.info))
	mux.Handle("GET /v2/charms/find", serveJSON(d.find))
	mux.Handle("POST /v1/charm/libraries/bulk", serveJSON(d.listLibraries))
	mux.Handle("GET /v1/charm/libraries/{name}/{id}", serveJSON(d.getLibrary))
	mux.HandleFunc("GET /download/{name}/{sha256}", d.download)
	if root, err := url.Parse(servedAt); err == nil {
		return http.StripPrefix(root.Path, mux)
	}
	return mux
}

func serveJSON[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
		if reply, err := answer(r); err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, reply)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, reply any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // fails only if the client has gone
}

func writeError(w http.ResponseWriter, err error) {
	status, refusal := http.StatusInternalServerError, asRefusal(err)
	if errors.Is(err, ErrNotFound) {
		status = http.StatusNotFound
	} else if refusal.Code == codeBadArgument {
		status = http.StatusBadRequest
	}
	writeJSON(w, status, errorReply{[]hubError{*refusal}})
}

func asRefusal(err error) *hubError {
	if refusal, ok := errors.AsType[*hubError](err); ok {
		return refusal
	}
	return &hubError{Code: codeOffline, Message: err.Error()}
}

func badArgument(err error) error { return &hubError{Code: codeBadArgument, Message: err.Error()} }

func (d directory) download(w http.ResponseWriter, r *http.Request) {
	file, err := d.openFile(r.PathValue("name"), r.PathValue("sha256"))
	if err != nil {
		writeError(w, err)
		return
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
}

func (d directory) openFile(name, sha256 string) (*os.File, error) {
	if CheckName(name) != nil || !sha256Pattern.MatchString(sha256) {
		return nil, notFoundf("no such file")
	}
	if path, ok := d.cache.find(sha256); ok {
		return os.Open(path)
	}
	s, err := d.openArchives(name)
	if err != nil {
		return nil, err
	}
	path, err := s.fileFor(sha256)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

func (d directory) refresh(r *http.Request) (refreshReply, error) {
	var request refreshRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return refreshReply{}, badArgument(err)
	}
	reply := refreshReply{[]hubError{}, []actionResult{}}
	for _, a := range request.Actions {
		for _, c := range request.Context {
			if a.Action == "refresh" && c.InstanceKey == a.InstanceKey {
				a.Channel, a.Base = c.TrackingChannel, &c.Base
			}
		}
		result, err := d.act(r.Context(), a)
		if err != nil {
			result = actionResult{Result: "error", Name: a.Name, Error: asRefusal(err)}
		}
		result.InstanceKey = a.InstanceKey
		reply.Results = append(reply.Results, result)
	}
	return reply, nil
}

func (d directory) act(ctx context.Context, a action) (actionResult, error) {
	s, err := d.open(ctx, d.nameFor(a))
	if err != nil {
		return actionResult{}, err
	} else if s == nil {
		return actionResult{}, &hubError{Code: codeNoName, Message: "the offline hub has nothing under that name"}
	}
	p, err := s.choose(a)
	if err != nil {
		return actionResult{}, err
	}
	resources, err := s.resources(p.build, p.Resources)
	return actionResult{
		Result: a.Action, ID: s.id(), Name: s.name, EffectiveChannel: p.Channel.String(), ReleasedAt: p.ReleasedAt,
		Charm: &entity{
			Type: p.kind, ID: s.id(), Name: s.name, Revision: p.revision, Version: p.version, Summary: p.summary,
			Bases: p.bases, Download: p.file, Resources: resources, MetadataYAML: p.metadata, ConfigYAML: p.config,
		},
	}, err
}

// nameFor returns the name that an action gives, or that has the action's ID.
func (d directory) nameFor(a action) string {
	if a.Name != "" {
		return a.Name
	}
	names, _ := d.names() // open reports the error
	for _, name := range names {
		if r, err := readRecord(d.path, name); err == nil && (&shelf{name: name, record: r}).id() == a.ID {
			return name
		}
	}
	return ""
}

func (s *shelf) choose(a action) (placed, error) {
	if a.Revision != nil {
		b, ok := s.byRevision(*a.Revision)
		if !ok {
			return placed{}, &hubError{Code: codeNoRevision, Message: "the offline hub has no such revision"}
		}
		wanted := map[string]int{}
		for _, r := range a.ResourceRevisions {
			wanted[r.Name] = r.Revision
		}
		return placed{b, savedChannel{Resources: wanted}}, nil
	}
	channel, err := ParseChannel(a.Channel)
	if err != nil {
		return placed{}, badArgument(err)
	} else if channel.IsZero() || a.Base == nil {
		return placed{}, badArgument(errors.New("an action needs a revision, or a channel and a base"))
	}
	p, refusal := s.byChannel(channel, *a.Base)
	if refusal != nil {
		return placed{}, refusal
	}
	return p, nil
}

func (d directory) info(r *http.Request) (Info, error) {
	channel, err := ParseChannel(r.FormValue("channel"))
	if err != nil {
		return Info{}, badArgument(err)
	}
	s, err := d.open(r.Context(), r.PathValue("name"))
	if err != nil {
		return Info{}, err
	} else if s == nil {
		return Info{}, &hubError{Code: codeNoCharm, Message: "the offline hub has nothing under that name"}
	}
	return s.info(channel)
}

func (s *shelf) info(channel Channel) (Info, error) {
	releases := s.releases(channel)
	if channel.Track == "" {
		channel.Track = s.defaultTrack()
	}
	candidates := inChannel(releases, channel.Full())
	for _, risk := range Risks { // the most stable risk that has anything
		candidates = append(candidates, inChannel(releases, Channel{Track: channel.Track, Risk: risk})...)
	}
	chosen := append(candidates, releases...)[0]
	resources, err := s.resources(chosen.build, chosen.Resources)
	info := Info{Type: chosen.kind, ID: s.id(), Name: s.name, DefaultRelease: chosen.entry(chosen.bases[0])}
	info.Result.Summary, info.Result.Description = chosen.summary, chosen.description
	info.DefaultRelease.Resources = resources
	revision := &info.DefaultRelease.Revision
	revision.MetadataYAML, revision.ConfigYAML, revision.BundleYAML = chosen.metadata, chosen.config, chosen.bundle
	for _, p := range releases {
		for _, base := range p.bases {
			entry := p.entry(base)
			isSame := func(e ChannelEntry) bool {
				return e.Channel.Name == entry.Channel.Name && e.Channel.Base == base
			}
			if !slices.ContainsFunc(info.ChannelMap, isSame) {
				info.ChannelMap = append(info.ChannelMap, entry)
			}
		}
	}
	return info, err
}

func (p placed) entry(base Base) ChannelEntry {
	return ChannelEntry{
		Channel: ChannelInfo{p.Channel.String(), p.Channel.Track, p.Channel.Risk, p.ReleasedAt, base},
		Revision: RevisionInfo{
			Revision: p.revision, Version: p.version, Bases: p.bases, Download: p.file, Subordinate: p.subordinate,
		},
		Resources: []Resource{},
	}
}

func (d directory) find(r *http.Request) (findReply, error) {
	if r.FormValue("category") != "" || r.FormValue("publisher") != "" {
		return findReply{}, badArgument(errors.New("an offline hub knows no categories or publishers"))
	}
	channel, err := ParseChannel(r.FormValue("channel"))
	if err != nil {
		return findReply{}, badArgument(err)
	}
	names, err := d.names()
	if err != nil {
		return findReply{}, err
	}
	reply := findReply{[]Info{}}
	for _, name := range names {
		s, err := d.open(r.Context(), name)
		if err != nil {
			return findReply{}, err
		} else if s == nil {
			continue
		}
		if _, refusal := s.byChannel(channel, Base{}); !channel.IsZero() && refusal != nil {
			continue
		}
		info, err := s.info(channel)
		if err != nil {
			return findReply{}, err
		}
		hasText := strings.Contains(strings.ToLower(name+"\n"+info.Result.Summary), strings.ToLower(r.FormValue("q")))
		if kind := r.FormValue("type"); hasText && (kind == "" || kind == info.Type) {
			reply.Results = append(reply.Results, info)
		}
	}
	return reply, nil
}
