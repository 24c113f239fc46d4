package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestControlCharactersStayText(t *testing.T) {
	const text = "a\x1b]0;title\a\r\u009b2J\x7f é 😀\nb"
	for name, decode := range map[string]func([]byte, any) error{"json": json.Unmarshal, "yaml": yaml.Unmarshal} {
		var out strings.Builder
		must(t, (&format{name: name}).write(&out, text))
		same(t, printableText(out.String()), out.String())
		var back string
		must(t, decode([]byte(out.String()), &back))
		same(t, back, text)
	}

	var log strings.Builder
	must(t, writeLogLine(&log, params.LogMessage{
		Tag: "unit-a-0", Level: "INFO", Module: "m", Message: text,
	}, time.TimeOnly))
	same(t, log.String(), `unit-a-0: 00:00:00 INFO m a\x1b]0;title\a\r\u009b2J\x7f é 😀`+"\n  b\n")
}

func TestValuesStayExact(t *testing.T) {
	for value, want := range map[string]string{
		`9007199254740993`: "9007199254740993\n", `"1.10"`: "1.10\n", `true`: "true\n", ``: "\n",
	} {
		var out strings.Builder
		must(t, writeValue(&out, &format{name: "yaml"}, json.RawMessage(value)))
		same(t, out.String(), want)
	}
	var out strings.Builder
	must(t, writeYAML(&out, json.RawMessage(`{"big": 9007199254740993, "text": "1.10", "word": "yes"}`)))
	same(t, out.String(), "big: 9007199254740993\ntext: \"1.10\"\nword: \"yes\"\n")
}

func TestTaskOutput(t *testing.T) {
	failed := taskOf(params.ActionResult{
		Action: &params.Action{Tag: "action-2", Receiver: "unit-my-db-0"}, Status: "failed", Message: "disk full",
		Output: json.RawMessage(`{"return-code": 3, "stdout": "out", "stderr": "err", "size": "10"}`),
		Log:    []params.ActionMessage{{Message: "begun"}},
	}, time.UTC)
	same(t, failed.failure().Error(), "task failed on my-db/0: disk full; return code 3")

	for name, want := range map[string][2]string{
		"plain": {"size: \"10\"\nout", "err"},
		"json": {`{"my-db/0":{"id":"2","unit":"my-db/0","status":"failed","message":"disk full",` +
			`"results":{"return-code":3,"size":"10","stderr":"err","stdout":"out"},` +
			`"log":["0001-01-01 00:00:00 +0000 UTC begun"],"timing":{}}}` + "\n"},
	} {
		var out, errOut strings.Builder
		must(t, writeTasks(console{out: &out, err: &errOut}, &format{name: name}, []task{failed}))
		same(t, [2]string{out.String(), errOut.String()}, want)
	}
}

func TestScrapeTargets(t *testing.T) {
	var out strings.Builder
	must(t, writeScrapeTargets(&out, []shownAgent{
		{Name: "controller", Status: "down"}, {Name: "machine-0", MetricsURL: "http://127.0.0.1:9/metrics"},
	}))
	same(t, out.String(), `[{"targets":["127.0.0.1:9"],"labels":{"agent":"machine-0"}}]`+"\n")
}
