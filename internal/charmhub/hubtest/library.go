package hubtest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
)

// Library is one patch of a charm library.
type Library struct {
	Charm, Name string
	API, Patch  int
	Content     string
}

// PublishLibrary adds a patch of a library.
func (h *Hub) PublishLibrary(l Library) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.libraries = append(h.libraries, l)
}

var versionLines = regexp.MustCompile(`(?m)^LIB(ID|API|PATCH).*\n?`)

func (l Library) id() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(l.Name+" of "+l.Charm)))[:32]
}

func (l Library) describe() object {
	return object{
		"charm-name": l.Charm, "library-name": l.Name, "library-id": l.id(), "api": l.API, "patch": l.Patch,
		"hash": fmt.Sprintf("%x", sha256.Sum256([]byte(versionLines.ReplaceAllString(l.Content, "")))),
	}
}

// newestLibrary returns the highest patch that matches.
func (h *Hub) newestLibrary(matches func(Library) bool) (newest Library, found bool) {
	for _, l := range h.libraries {
		if matches(l) && (!found || l.Patch > newest.Patch) {
			newest, found = l, true
		}
	}
	return newest, found
}

func (h *Hub) listLibraries(r *http.Request) (object, *refusal) {
	var queries []struct {
		Charm string `json:"charm-name"`
		Name  string `json:"library-name"`
		API   *int   `json:"api"`
		Patch *int   `json:"patch"`
	}
	if refused := decode(r, &queries); refused != nil {
		return nil, refused
	}
	listed := []object{}
	for _, q := range queries {
		if q.API == nil {
			return nil, malformed("api-error", "the stand-in needs api")
		}
		if l, ok := h.newestLibrary(func(l Library) bool {
			return l.Charm == q.Charm && l.Name == q.Name && l.API == *q.API && (q.Patch == nil || l.Patch == *q.Patch)
		}); ok {
			listed = append(listed, l.describe())
		}
	}
	return object{"libraries": listed}, nil
}

func (h *Hub) getLibrary(r *http.Request) (object, *refusal) {
	l, ok := h.newestLibrary(func(l Library) bool {
		return l.Charm == r.PathValue("name") && l.id() == r.PathValue("id") &&
			strconv.Itoa(l.API) == r.FormValue("api") &&
			(r.FormValue("patch") == "" || strconv.Itoa(l.Patch) == r.FormValue("patch"))
	})
	if !ok {
		return nil, &refusal{http.StatusNotFound, "not-found", "No such library."}
	}
	described := l.describe()
	described["content"] = l.Content
	return described, nil
}
