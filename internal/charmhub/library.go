package charmhub

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm"
)

// Library returns the text of a charm library. A library whose patch is fixed is fetched only once. For any other, the
// cache answers if the hub cannot be reached.
func (c *Client) Library(ctx context.Context, lib charm.Library) (string, error) {
	key := fmt.Sprintln(c.cfg.Location, lib)
	saved, isSaved := recall[string](c.cache, key)
	if isSaved && lib.Patch != nil && !IsDirectory(c.cfg.Location) {
		return saved, nil
	}
	text, err := c.fetchLibrary(ctx, lib)
	if isSaved && errors.Is(err, ErrUnreachable) {
		return saved, nil
	} else if err == nil {
		remember(c.cache, key, text)
	}
	return text, err
}

func (c *Client) fetchLibrary(ctx context.Context, lib charm.Library) (string, error) {
	var reply libraryReply
	query := []libraryQuery{{Charm: lib.Charm, Name: lib.Name, API: &lib.API, Patch: lib.Patch}}
	if err := c.call(ctx, "/v1/charm/libraries/bulk", query, &reply); err != nil {
		return "", err
	}
	i := slices.IndexFunc(reply.Libraries, query[0].matches)
	if i < 0 {
		return "", notFoundf("library %s not found on %s", lib, c)
	}
	listed := reply.Libraries[i]
	var found library
	path := fmt.Sprintf("/v1/charm/libraries/%s/%s?api=%d&patch=%d",
		url.PathEscape(lib.Charm), url.PathEscape(listed.ID), listed.API, listed.Patch)
	if err := c.call(ctx, path, nil, &found); err != nil {
		return "", err
	}
	if got := hashLibrary(found.Content); got != listed.Hash {
		return "", fmt.Errorf("library %s is damaged: its hash is %s instead of %s", lib, got, listed.Hash)
	}
	return found.Content, nil
}

func (q libraryQuery) matches(l library) bool {
	return (q.Name == "" || q.Name == l.Name) && (q.API == nil || *q.API == l.API) &&
		(q.Patch == nil || *q.Patch == l.Patch)
}

// hashLibrary hashes a library as the hub does, without the lines that give its ID and version.
func hashLibrary(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		isVersion := func(word string) bool { return strings.HasPrefix(line, word) }
		if !slices.ContainsFunc([]string{"LIBID", "LIBAPI", "LIBPATCH"}, isVersion) {
			kept.WriteString(line)
		}
	}
	return hashText(kept.String())
}
