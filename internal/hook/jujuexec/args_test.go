package jujuexec

import (
	"io"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	run := func(command string) Request { return Request{Command: []byte(command)} }
	for line, want := range map[string]arguments{
		"true":                        {Request: run("true")},
		"web/0 ls -l":                 {Request: run("ls -l"), unit: "web/0"},
		"unit-my-web-0 unit-get x":    {Request: run("unit-get x"), unit: "my-web/0"},
		"unit-get x":                  {Request: run("unit-get x")},
		"-u unit-web-0 A=b ./run":     {Request: run("A=b ./run"), unit: "web/0"},
		"-u web/0 unit-web-0 -- true": {Request: run("true"), unit: "web/0"},
		"--no-context grep -r x":      {Request: run("grep -r x"), noContext: true},
		"web/0 -r 0 true": {
			Request: Request{Command: []byte("true"), Relation: &Relation{}}, unit: "web/0",
		},
		"--relation db:3 --remote-unit pg/1 --remote-app pg --force-remote-unit true": {Request: Request{
			Command: []byte("true"), Relation: &Relation{"db", 3},
			RemoteUnit: "pg/1", RemoteApp: "pg", ForceRemoteUnit: true,
		}},
	} {
		if got, err := parse(strings.Fields(line), io.Discard); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v, want %+v", line, got, err, want)
		}
	}
	for line, want := range map[string]string{
		"":                           "no command",
		"web/0":                      "no command",
		"-u web true":                `invalid unit "web"`,
		"-u web/0 web/1 true":        "both web/0 and web/1",
		"--no-context web/0 true":    "--no-context with a unit",
		"--no-context -r 1 true":     "--no-context with a unit or a relation",
		"--remote-unit db/0 true":    "without --relation",
		"--remote-app db true":       "without --relation",
		"-r db true":                 `invalid relation id "db"`,
		"--relation= true":           `invalid relation id ""`,
		"-r 1 --remote-unit db true": `invalid remote unit "db"`,
		"--operator true":            "unknown flag",
	} {
		if _, err := parse(strings.Fields(line), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", line, err, want)
		}
	}
}

func TestJoinedWordsMeanTheSameToTheShell(t *testing.T) {
	for want, words := range map[string][]string{
		"2\n":                       {"echo $((1 + 1))"},
		`a b,$HOME,it's,\,,`:        {"printf", "%s,", "a b", "$HOME", "it's", `\`, ""},
		"B\n":                       {"echo", "b", "|", "tr", "b", "B"},
		"hooks/start and \"$it\"\n": {"A=hooks/start", `B=and "$it"`, "sh", "-c", `echo "$A $B"`},
	} {
		if got, err := exec.Command("sh", "-c", join(words)).CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s printed %q (%v), want %q", join(words), got, err, want)
		}
	}
}
