package svg_test

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/svg"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

// element is any XML element.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []element  `xml:",any"`
}

func (e element) attr(name string) string {
	for _, a := range e.Attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// all returns e and everything in it.
func (e element) all() []element {
	all := []element{e}
	for _, child := range e.Children {
		all = append(all, child.all()...)
	}
	return all
}

func (e element) texts() (texts []string) {
	for _, el := range e.all() {
		if name := el.XMLName.Local; name == "text" || name == "tspan" {
			texts = append(texts, el.Text)
		}
	}
	return texts
}

func (e element) where(attr, value string) []element {
	return slices.DeleteFunc(e.all(), func(el element) bool { return el.attr(attr) != value })
}

func write(t *testing.T, snap engine.Snapshot) string {
	t.Helper()
	var out strings.Builder
	if err := svg.Write(&out, snap); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func draw(t *testing.T, snap engine.Snapshot) (root element) {
	t.Helper()
	out := write(t, snap)
	if err := xml.Unmarshal([]byte(out), &root); err != nil || strings.Contains(out, "NaN") ||
		strings.Contains(out, "%!") {
		t.Fatalf("bad SVG (%v):\n%s", err, out)
	}
	return root
}

func live(manifolds map[string]engine.Status) engine.Snapshot {
	return engine.Snapshot{Name: "main", State: engine.Started, Time: noon, Manifolds: manifolds}
}

func wantTexts(t *testing.T, e element, want ...string) {
	t.Helper()
	for _, text := range want {
		if !slices.Contains(e.texts(), text) {
			t.Errorf("no text %q among %q", text, e.texts())
		}
	}
}

func TestDeclaredGraph(t *testing.T) {
	snap := engine.Describe("unit", uitest.Unit(nil))
	root := draw(t, snap)
	if got := len(root.where("class", "node")); got != 24 {
		t.Errorf("got %d boxes, want 24", got)
	}
	for name, m := range snap.Manifolds {
		if diff := cmp.Diff([]string{name}, root.where("data-name", name)[0].texts()); diff != "" {
			t.Errorf("a declared box should show its whole name, and no state:\n%s", diff)
		}
		if got := len(root.where("data-to", name)); got != len(m.Inputs) {
			t.Errorf("%s has %d edges, want %d", name, got, len(m.Inputs))
		}
	}
	if write(t, snap) != write(t, engine.Describe("unit", uitest.Unit(nil))) {
		t.Error("the same graph gave two pictures")
	}
}

func TestEachUseLooksDifferentWithoutColour(t *testing.T) {
	root := draw(t, engine.Describe("unit", uitest.Unit(nil)))
	looks := map[[3]string]engine.Use{}
	for _, use := range []engine.Use{
		engine.UseNeed, engine.UseMaybe, engine.UseFlag, engine.UseOccupy, engine.UseOpen, engine.UseAwait,
	} {
		parts := root.where("class", "edge "+string(use))[0].Children
		look := [3]string{parts[0].attr("stroke-dasharray"), parts[0].attr("stroke-width"),
			strings.TrimLeft(parts[1].attr("d"), "M0123456789. ")}
		if other, taken := looks[look]; taken {
			t.Errorf("%s looks like %s", use, other)
		}
		looks[look] = use
	}
}

func TestLiveGraph(t *testing.T) {
	root := draw(t, live(map[string]engine.Status{
		"flag": {State: engine.Started, Flag: new(false)},
		"fort": {State: engine.Started, Occupants: []string{"a", "b"}},
		"sick": {State: engine.Started, Degraded: "disk is slow"},
		"slow": {State: engine.Stopping, Stuck: true},
		"down": {
			State: engine.Backoff, Inputs: []string{"absent"}, NextAttempt: noon.Add(3 * time.Second),
			LastError: "no route\nstack", LastErrorAt: noon,
		},
	}))
	wantTexts(t, root,
		"started · false", "started · 2 inside", "degraded", "stuck stopping", "backoff · 3s", "not installed",
		"fort is occupied by a, b", "sick is degraded: disk is slow",
		"down last failed at 2030-01-02 12:00:00: no route", "down has its next attempt at 2030-01-02 12:00:03")
	fill := func(name string) string {
		return root.where("data-name", name)[0].where("class", "box")[0].attr("fill")
	}
	if fill("down") == fill("fort") || fill("sick") == fill("fort") || fill("down") != fill("slow") {
		t.Errorf("wrong colours: down %s, fort %s, sick %s, slow %s",
			fill("down"), fill("fort"), fill("sick"), fill("slow"))
	}
}

func TestNestedEngines(t *testing.T) {
	inner := engine.Snapshot{Name: "inner", Manifolds: map[string]engine.Status{"leaf": {}}}
	middle := engine.Snapshot{
		Name: "middle", Manifolds: map[string]engine.Status{"branch": {Engines: []engine.Snapshot{inner}}},
	}
	root := draw(t, engine.Snapshot{
		Name: "outer", Manifolds: map[string]engine.Status{"trunk": {Engines: []engine.Snapshot{middle}}},
	})
	wantTexts(t, root, "outer", "trunk", "middle", "nested in trunk", "branch", "inner", "nested in branch", "leaf")
}

func TestTextStaysText(t *testing.T) {
	const odd = `"><script a='b'>&%s`
	snap := live(map[string]engine.Status{
		odd:    {State: engine.Failed, Error: odd, LastError: odd + "\x00\xff]]>", LastErrorAt: noon},
		"user": {State: odd, Inputs: []string{odd}, Uses: map[string]engine.Use{odd: odd}},
	})
	snap.Name, snap.Error = odd, odd
	root := draw(t, snap)
	for _, el := range root.all() {
		if el.XMLName.Local == "script" {
			t.Fatal("a name became markup")
		}
	}
	wantTexts(t, root.where("data-name", odd)[0], odd)
	wantTexts(t, root, odd+" last failed at 2030-01-02 12:00:00: "+odd+"\ufffd\ufffd]]>")
}

func TestLongTextIsCut(t *testing.T) {
	long := strings.Repeat("界", 5000)
	root := draw(t, live(map[string]engine.Status{long: {State: engine.Failed, LastError: long}}))
	if got := len(strings.Join(root.texts(), "")); got > 2000 {
		t.Errorf("the picture shows %d bytes of text", got)
	}
}

func TestOddGraphs(t *testing.T) {
	for name, c := range map[string]struct {
		manifolds map[string]engine.Status
		edges     int
	}{
		"empty":          {nil, 0},
		"cycle":          {map[string]engine.Status{"a": {Inputs: []string{"b"}}, "b": {Inputs: []string{"a"}}}, 2},
		"its own input":  {map[string]engine.Status{"a": {Inputs: []string{"a"}}}, 1},
		"repeated input": {map[string]engine.Status{"a": {}, "b": {Inputs: []string{"a", "a"}}}, 1},
	} {
		if got := len(draw(t, engine.Snapshot{Manifolds: c.manifolds}).where("class", "edge need")); got != c.edges {
			t.Errorf("%s: got %d edges, want %d", name, got, c.edges)
		}
	}
}

func TestWriteError(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := svg.Write(w, engine.Snapshot{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
}
