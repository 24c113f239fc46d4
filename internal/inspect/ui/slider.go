package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

const (
	// incidentGap is the quiet time after which a failure is no longer taken for part of the one before.
	incidentGap = time.Second

	// activityBars is how many bars the slider divides its span into.
	activityBars = 160
)

// slider is the control that moves the page through the recordings.
type slider struct {
	Problem         string // why there is nothing to slide over
	First, At, Last time.Time
	Bars            []bar
	Marks           []mark

	// Links, each of which is empty if there is nothing in its direction.
	PreviousFailure, PreviousEvent, NextEvent, NextFailure, Latest string
}

// bar shows how many events fell in a part of the span. Its fields are percentages.
type bar struct{ X, Y, Width string }

// mark is a failure on the slider.
type mark struct{ X, Link, Text string }

// incident is the first failure of a burst.
type incident struct {
	engine.Event
	agent string
}

// Slider returns the time control. It steps through the events of the chosen engine, or in the
// overview of every engine. It marks the failures of every engine.
func (p *page) Slider() slider {
	s := p.newSlider()
	if !p.At.IsZero() {
		s.Latest = p.TimeLink(time.Time{})
	}
	if s.Problem != "" {
		return s
	}
	var stepped [][]engine.Event
	var incidents []incident
	for _, a := range p.Agents {
		for name, events := range a.events {
			// An agent's memory may reach further back than its recording.
			events = events[firstAtOrAfter(events, a.first.Add(-burstWindow)):]
			if p.Tab == overviewTab || a.Name == p.Agent && name == p.Engine {
				stepped = append(stepped, events)
			}
			for _, ev := range failures(events) {
				incidents = append(incidents, incident{ev, a.Name})
			}
		}
	}
	s.Bars = s.activity(stepped)
	previous, next := neighbours(stepped, s.At)
	s.PreviousEvent = p.stepLink(previous)
	if !p.At.IsZero() {
		s.NextEvent = p.stepLink(next)
	}

	for _, in := range firstOfBursts(incidents) {
		at := place{in.agent, in.Engine, in.Manifold}
		link := p.link(func(v *view) {
			v.At = in.Time
			if v.Tab != overviewTab {
				v.place = at
			}
		})
		if in.Time.Before(s.At) {
			s.PreviousFailure = link
		} else if in.Time.After(s.At) && s.NextFailure == "" {
			s.NextFailure = link
		}
		m := mark{percent(s.share(in.Time)), link, date(in.Time) + " " + p.label(at) + ": " + in.String()}
		if len(s.Marks) == 0 || s.Marks[len(s.Marks)-1].X != m.X {
			s.Marks = append(s.Marks, m)
		}
	}
	return s
}

// newSlider returns a slider with its span, or else its problem.
func (p *page) newSlider() (s slider) {
	s.Last = p.Now
	for _, a := range p.Agents {
		if a.recordErr != nil {
			s.Problem = "The page cannot go back in time: " + a.recordErr.Error()
		}
		if !a.first.IsZero() && (s.First.IsZero() || a.first.Before(s.First)) {
			s.First = a.first
		}
		if a.last.After(s.Last) {
			s.Last = a.last
		}
	}
	if s.First.IsZero() {
		return slider{Problem: cmp.Or(s.Problem, "Reading the flight recording…")}
	}
	s.At, s.Problem = cmp.Or(p.At, s.Last), ""
	return s
}

func (p *page) stepLink(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return p.TimeLink(t)
}

// neighbours returns the times of the nearest events before and after t. Each is zero if there is none.
func neighbours(lists [][]engine.Event, t time.Time) (previous, next time.Time) {
	for _, events := range lists {
		if i := firstAtOrAfter(events, t); i > 0 && events[i-1].Time.After(previous) {
			previous = events[i-1].Time
		}
		if i := firstAfter(events, t); i < len(events) && (next.IsZero() || events[i].Time.Before(next)) {
			next = events[i].Time
		}
	}
	return previous, next
}

// firstOfBursts sorts failures by time, and keeps those that do not follow closely on the last one kept.
func firstOfBursts(all []incident) (firsts []incident) {
	slices.SortFunc(all, func(a, b incident) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Engine, b.Engine), cmp.Compare(a.Manifold, b.Manifold))
	})
	for _, in := range all {
		if len(firsts) == 0 || in.Time.Sub(firsts[len(firsts)-1].Time) > incidentGap {
			firsts = append(firsts, in)
		}
	}
	return firsts
}

func (s slider) activity(lists [][]engine.Event) (bars []bar) {
	var counts [activityBars]int
	for _, events := range lists {
		for _, ev := range events {
			counts[min(int(s.share(ev.Time)*activityBars), activityBars-1)]++
		}
	}
	most := float64(slices.Max(counts[:]))
	for i, count := range counts {
		if count > 0 {
			const least = 0.2 // so that a single event shows
			const width = 1.0 / activityBars
			height := least + (1-least)*float64(count)/most
			bars = append(bars, bar{percent(float64(i) * width), percent(1 - height), percent(width)})
		}
	}
	return bars
}

// share returns how far into the span t is, from 0 to 1.
func (s slider) share(t time.Time) float64 {
	return min(1, max(0, float64(t.Sub(s.First))/float64(max(s.Last.Sub(s.First), 1))))
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
